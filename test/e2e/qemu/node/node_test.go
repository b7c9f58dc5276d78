package node_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

func TestNode(t *testing.T) {
	RunSuite(t, "a real node", 8*time.Minute, 200*time.Millisecond)
}

var (
	ctx = context.Background()
	lab *guest.Lab
	k   Kit
)

var _ = BeforeSuite(func() {
	lab = Must(guest.StartLab(ctx, SuiteDir()))
	DeferCleanup(lab.Stop)
	lab.Guest.Trusted = certificate
	setUp()
})

func setUp() {
	k = Kit{Cluster: lab.Cluster}
	release := Must(lab.PushRelease(ctx))
	var group errgroup.Group
	group.Go(func() error { return lab.BootNode(ctx, "6.1") })
	group.Go(func() error { return lab.Install(ctx, release) })
	Expect(group.Wait()).To(Succeed())
	Expect(lab.WaitForWorkers(ctx, 1)).To(Succeed())
}

func onNode(script string) (string, error) {
	return lab.Guest.Run(ctx, script)
}

// module pushes one of the C modules, and returns a Module for it.
func module(name string) *v1beta1.Module {
	GinkgoHelper()
	Expect(lab.PushModule(ctx, name, name)).To(Succeed())
	image := guest.RegistryHost + "/" + name + ":${KERNEL_FULL_VERSION}"
	return fixture.Module("default", name, image, fixture.Selector{corev1.LabelHostname: guest.NodeName})
}

var _ = Describe("A node with containerd and the kubelet", Ordered, func() {
	const greeting = "cat /sys/module/hello/parameters/greeting"
	var ref v1beta1.ModuleRef

	It("loads a Module with its parameter", func() {
		m := module("hello")
		m.Spec.ModuleLoader.Container.Modprobe.Parameters = []string{"greeting=first"}
		ref = k.Create(m)
		k.WaitReady(ref, 1)
		Expect(onNode("cat /proc/modules")).To(MatchRegexp(`(?m)^hello .* Live`))
		Expect(onNode(greeting)).To(Equal("first"))
	})

	It("unloads nothing when the worker's pod is replaced", Label("long"), func() {
		k.Run("delete pods --selector=app=worker --timeout=3m --namespace " + v1beta1.Namespace)
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) {
			spec.ModuleLoader.Container.ImagePullPolicy = corev1.PullIfNotPresent
		})
		reported := func() corev1.PullPolicy { return k.NMC(guest.NodeName).Status.Modules[0].Config.ImagePullPolicy }
		Eventually(reported).Should(Equal(corev1.PullIfNotPresent))
		Expect(onNode("dmesg")).NotTo(ContainSubstring("hello: goodbye"))
	})

	It("says that it cannot load at boot without systemd, and stays ready", func() {
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.ModuleLoader.LoadAtBoot = true })
		k.Status(ref, NotReady(v1beta1.ReasonLoadAtBootUnavailable, "does not run systemd", guest.NodeName))
		k.WaitReady(ref, 1)
	})

	It("reloads for a new parameter", func() {
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) {
			spec.ModuleLoader.Container.Modprobe.Parameters = []string{"greeting=second"}
		})
		k.WaitReady(ref, 1)
		Expect(onNode(greeting)).To(Equal("second"))
	})

	// This spec makes the kernel enforce signatures, which only the reboot in the next spec undoes.
	It("builds, signs and loads a module where the kernel refuses it unsigned", buildsAndSigns)

	It("cannot run that build with only the capabilities that CRI-O gives", Label("long"), failsWithCRIODefaults)

	It("loads the other kernel's image after a reboot into it", Label("long"), func() {
		lab.Guest.Trusted = nil
		Expect(lab.BootNode(ctx, "6.12")).To(Succeed())
		Eventually(onNode).WithArguments(greeting).Should(Equal("second"))
		k.WaitReady(ref, 1)
		Expect(onNode("dmesg | grep -c 'hello: second'")).To(Equal("1"))
	})

	It("unloads when the Module is deleted", func() {
		k.Delete(ref)
		k.WaitGone(ref)
		Expect(onNode("cat /proc/modules")).NotTo(ContainSubstring("hello"))
		Expect(k.Labels(guest.NodeName)).NotTo(HaveKey(ref.ReadyLabel()))
	})
})

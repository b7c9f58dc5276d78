package deckhouse_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/test/bundle"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

func TestDeckhouse(t *testing.T) {
	RunSuite(t, "the bundle under a stock engine, on a real node", 8*time.Minute, 200*time.Millisecond)
}

var (
	ctx = context.Background()
	lab *guest.Lab
	k   Kit
)

var _ = BeforeSuite(func() {
	dir := SuiteDir()
	lab = Must(guest.StartDeckhouseLab(ctx, dir))
	DeferCleanup(lab.Stop)
	k = Kit{Cluster: lab.Cluster}
	var group errgroup.Group
	group.Go(func() error { return lab.BootNode(ctx, "6.1") })

	const repository = guest.RegistryHost + "/modules"
	Must(Output(Dist(k.Checkout, dir), nil, "./publish", "--insecure", "--repo", repository))
	release := Must(bundle.Pull(ctx, repository, filepath.Join(dir, "bundle")))
	release.Engine, release.Overrides = k.Checkout.StockEngine(), "monitoring: {enabled: false}"
	Expect(lab.Install(ctx, release)).To(Succeed())
	Expect(group.Wait()).To(Succeed())
})

func onNode(script string) (string, error) {
	return lab.Guest.Run(ctx, script)
}

var _ = Describe("On a node that Deckhouse has set up, the bundle", Ordered, func() {
	const greeting = "cat /sys/module/hello/parameters/greeting"
	hello := v1beta1.ModuleRef{Namespace: "drivers", Name: "hello"}
	widget := v1beta1.ModuleRef{Namespace: "drivers", Name: "widget"}
	expectNoPodNetwork := func() {
		GinkgoHelper()
		noNetwork := ContainElement(HaveField("Message", ContainSubstring("NetworkReady=false")))
		Eventually(k.Node).WithArguments(guest.NodeName).Should(HaveField("Status.Conditions", noNetwork))
		_, err := onNode("ip route get " + strings.TrimSuffix(k.Address, ":443"))
		Expect(err).To(HaveOccurred(), "the API server's Service can be reached")
	}

	It("loads a module with the node's registry login, while the node has no pod network and is tainted", func() {
		Must(k.Shell(k.Commands("installation.md", "A namespace for Modules")))
		Expect(lab.PushModule(ctx, "hello", "hello")).To(Succeed())
		image := guest.InClusterRegistry + "/hello:${KERNEL_FULL_VERSION}"
		m := fixture.Module(hello.Namespace, hello.Name, image, fixture.Selector{corev1.LabelOSStable: "linux"})
		m.Spec.ModuleLoader.Container.Modprobe.Parameters = []string{"greeting=first"}
		k.WaitReady(k.Create(m), 1)
		Expect(onNode(greeting)).To(Equal("first"))
		Expect(k.Node(guest.NodeName).Spec.Taints).To(HaveLen(3))
		expectNoPodNetwork()
	})

	It("reports through the readiness probe that it is ready, once the webhook can run", func() {
		Eventually(k.Readiness).WithArguments(ctx).Should(HaveField("Message", HavePrefix("WebhookNotReady: ")))
		Expect(lab.StartPodNetwork(ctx)).To(Succeed())
		k.Run("taint node " + guest.NodeName + " " + strings.Join([]string{
			v1beta1.TaintUninitialized + "-",
			v1beta1.TaintBashibleUninitialized + "-",
			v1beta1.TaintCSINotBootstrapped + "-",
		}, " "))
		Expect(k.WaitUntilReady(ctx)).To(Succeed())
		Expect(k.Run("get modules.deckhouse.io kernel-modules -o jsonpath={.status.phase}")).To(Equal("Ready"))
	})

	It("reloads the module after an edit", func() {
		k.Edit(hello, func(spec *v1beta1.ModuleSpec) {
			spec.ModuleLoader.Container.Modprobe.Parameters = []string{"greeting=second"}
		})
		k.WaitReady(hello, 1)
		Expect(onNode(greeting)).To(Equal("second"))
	})

	It("loads it again after a reboot, before the pod network is back", func() {
		Expect(lab.BootNode(ctx, "6.1")).To(Succeed())
		Eventually(onNode).WithArguments(greeting).Should(Equal("second"))
		bootID := k.Node(guest.NodeName).Status.NodeInfo.BootID
		Eventually(k.NMC).WithArguments(guest.NodeName).Should(HaveField("Status.BootID", bootID))
		k.WaitReady(hello, 1)
		expectNoPodNetwork()
		Expect(lab.StartPodNetwork(ctx)).To(Succeed())
	})

	It("unloads it when its Module is deleted", func() {
		k.Delete(hello)
		k.WaitGone(hello)
		Expect(onNode("cat /proc/modules")).NotTo(ContainSubstring("hello"))
	})

	It("runs a plugin, whose image containerd pulls by the same configuration", func() {
		example := Must(lab.PushWidget(ctx, guest.InClusterRegistry))
		Must(k.Kubectl(ctx, example, "apply", "--namespace", widget.Namespace, "-f", "-"))
		k.WaitReady(widget, 1)
		offersWidget := HaveField("Status.Allocatable", HaveKey(BeEquivalentTo("example.com/widget")))
		Eventually(k.Node).WithArguments(guest.NodeName).Should(offersWidget)
		Expect(onNode("cat /sys/module/widget/refcnt")).To(Equal("1"))
	})

	It("is disabled by the manual's commands, and leaves only the kernel as it was", func() {
		Must(k.Shell(k.Commands("settings.md", "Disabling")))
		Eventually(k.Readiness).WithArguments(ctx).Should(HaveField("Reason", v1beta1.ReasonDisabled))
		const kinds = "namespaces,daemonsets,clusterroles,validatingwebhookconfigurations"
		Eventually(k.Run).WithArguments("get " + kinds + " --all-namespaces").
			ShouldNot(Or(ContainSubstring("kernel-modules"), ContainSubstring("widget")))
		node := k.Node(guest.NodeName)
		Expect(node.Labels).NotTo(HaveKey(HavePrefix(v1beta1.LabelPrefix)))
		Expect(node.Annotations).NotTo(HaveKey(HavePrefix(v1beta1.LabelPrefix)))
		Expect(k.Module(widget).Finalizers).To(BeEmpty())
		Eventually(onNode).WithArguments("cat /sys/module/widget/refcnt").Should(Equal("0"))
		Expect(k.Failure()).To(Succeed())
	})
})

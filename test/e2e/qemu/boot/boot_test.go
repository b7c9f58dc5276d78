package boot_test

import (
	"path"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/guest"
	"github.com/kernelmodules/kernel-modules/test/images"
)

const (
	unitFiles = "find /etc/systemd/system /var/lib/d8-kernel-modules -maxdepth 2 -name 'd8-*.service' -o -name boot"
	sentinel  = "ls /run | grep reboot-required || true"
)

func atBoot(m *v1beta1.Module) *v1beta1.Module {
	m.Spec.ModuleLoader.LoadAtBoot = true
	return m
}

// withFirmware returns a Module whose one image has a directory for each kernel, firmware, and an install command.
func withFirmware() *v1beta1.Module {
	const command = "install kfirmware echo the command has run >/dev/kmsg; modprobe --ignore-install kfirmware\n"
	files := []images.File{
		{Name: "fw/acme/blob.bin", Data: []byte("image")}, {Name: "conf/kfirmware.conf", Data: []byte(command)},
	}
	for _, series := range guest.Series {
		name := path.Join("opt/lib/modules", lab.Guest.ReleaseOf(series), "kfirmware.ko")
		files = append(files, images.File{Name: name, Data: Must(lab.Guest.Module(series, "kfirmware"))})
	}
	image := Must(lab.Push(ctx, "kfirmware:all", Must(images.New(nil, files...))))
	m := fixture.Module("default", "kfirmware", image, fixture.Selector{corev1.LabelHostname: guest.NodeName})
	modprobe := &m.Spec.ModuleLoader.Container.Modprobe
	modprobe.FirmwarePath, modprobe.ModprobedDir = "/fw", "/conf"
	return m
}

// withOldBinary returns a Module whose image for the second kernel holds the binary for the first.
func withOldBinary() *v1beta1.Module {
	m := module("widget")
	var files []images.File
	for _, series := range guest.Series {
		name := path.Join("opt/lib/modules", lab.Guest.ReleaseOf(series), "widget.ko")
		files = append(files, images.File{Name: name, Data: Must(lab.Guest.Module(guest.Series[0], "widget"))})
	}
	image := Must(lab.Push(ctx, "widget:old", Must(images.New(nil, files...))))
	m.Spec.ModuleLoader.Container.KernelMappings[0].ContainerImage = image
	return m
}

// withOldImageOnly returns a Module whose image for the second kernel does not exist.
func withOldImageOnly() *v1beta1.Module {
	m := module("kbase")
	mappings := &m.Spec.ModuleLoader.Container.KernelMappings
	(*mappings)[0].Regexp = `^6\.1\.`
	absent := v1beta1.KernelMapping{Regexp: ".", ContainerImage: guest.RegistryHost + "/kbase:none"}
	*mappings = append(*mappings, absent)
	return m
}

// expectInOrder checks that this boot's journal has the patterns in their order, and reports those lines.
func expectInOrder(patterns ...string) {
	GinkgoHelper()
	journal := Must(onNode("journalctl -b -o short-monotonic"))
	var lines []string
	previous := -1
	for _, pattern := range patterns {
		found := regexp.MustCompile("(?m)^.*" + pattern + ".*$").FindStringIndex(journal)
		Expect(found).NotTo(BeNil(), "%s is not in:\n%s", pattern, journal)
		lines = append(lines, journal[found[0]:found[1]])
		Expect(found[0]).To(BeNumerically(">", previous), "the last line is too early:\n%s", strings.Join(lines, "\n"))
		previous = found[0]
	}
	AddReportEntry("the journal of the boot", strings.Join(lines, "\n"))
}

var _ = Describe("A node with systemd", Ordered, func() {
	const greeting = "cat /sys/module/hello/parameters/greeting"
	var hello, firmware, panics v1beta1.ModuleRef

	It("is unsafe to reboot while a Module has no image for an installed kernel, or one that does not fit", func() {
		Must(onNode("mkdir -p /etc/modules-load.d; echo dummy >/etc/modules-load.d/dummy.conf"))
		m := atBoot(module("hello"))
		m.Spec.ModuleLoader.Container.Modprobe.Parameters = []string{"greeting=early"}
		m.Spec.ModuleLoader.Container.InTreeModulesToRemove = []string{"dummy"}
		hello, firmware = k.Create(m), k.Create(atBoot(withFirmware()))
		panics = k.Create(atBoot(module("kbootpanic")))
		unfit, absent := k.Create(withOldBinary()), k.Create(withOldImageOnly())
		for _, ref := range []v1beta1.ModuleRef{hello, firmware, panics, unfit, absent} {
			k.WaitReady(ref, 1)
		}
		Eventually(rebootCheck).Should(ContainSubstring(lab.Guest.Release))

		Expect(lab.Guest.InstallKernel(ctx, "6.12")).To(Succeed())
		release := regexp.QuoteMeta(lab.Guest.ReleaseOf("6.12"))
		Eventually(func() error {
			_, err := rebootCheck()
			return err
		}).Should(MatchError(And(
			ContainSubstring("exit status 1"),
			MatchRegexp(release+" +False +default/kbase +ImagePullFailed: "),
			MatchRegexp(release+" +False +default/widget +IncompatibleModule: "),
		)))
		Eventually(k.Labels).WithArguments(guest.NodeName).Should(HaveKey(v1beta1.RebootUnsafeLabel))
		k.WaitReady(absent, 1)

		k.Delete(unfit)
		k.Delete(absent)
		k.WaitGone(unfit)
		k.WaitGone(absent)
		Eventually(rebootCheck).Should(MatchRegexp(release + " +True"))
		Eventually(k.Labels).WithArguments(guest.NodeName).ShouldNot(HaveKey(v1beta1.RebootUnsafeLabel))
	})

	It("loads its modules on the new kernel before the network and the kubelet, with no registry and no API", func() {
		lab.StopRegistry()
		lab.StopAPIServer()
		Expect(lab.Guest.Boot(ctx, "6.12")).To(Succeed())
		Eventually(onNode).WithArguments("systemctl is-active kubelet").Should(Equal("active"))
		expectInOrder("Inserted module 'dummy'", "kernel: hello: early", "Started d8-kernel-modules",
			"Reached target network-pre", "Starting containerd", "Started kubelet")
		expectInOrder("the command has run", "kfirmware: read image", "Started d8-kernel-modules")
		Expect(onNode("cat /proc/modules")).To(And(ContainSubstring("kbootpanic"), Not(ContainSubstring("dummy"))))

		By("letting the worker take over")
		Expect(lab.RestartControlPlane(ctx)).To(Succeed())
		waitForWorker()
		for _, ref := range []v1beta1.ModuleRef{hello, firmware, panics} {
			k.WaitReady(ref, 1)
			k.Status(ref, HaveField("NotReady", BeEmpty()))
		}
		Expect(onNode("dmesg | grep -c -e 'hello: early' -e 'hello: goodbye' -e 'kfirmware: read'")).To(Equal("2"))
		Expect(lab.StartRegistry(ctx)).To(Succeed())
	})

	// The kernel's command line makes the module panic, as new hardware might.
	comesUpWithoutIt := func(when string) {
		GinkgoHelper()
		lab.Guest.KernelArgs = "kbootpanic.when=" + when
		Expect(lab.BootNodeThroughPanics(ctx, "6.12", 2)).To(Equal(2))
		lab.Guest.KernelArgs = ""
		Expect(onNode(greeting)).To(Equal("early"))
		Expect(onNode("journalctl -b -u d8-kernel-modules")).To(MatchRegexp("default/kbootpanic.*CrashedNode"))
		waitForWorker()
		k.Status(panics, NotReady(v1beta1.ReasonCrashedNode, "went down twice", guest.NodeName))
		k.WaitReady(hello, 1)
		k.WaitReady(firmware, 1)
	}

	It("comes up without a module that panics at boot, and says why", func() {
		comesUpWithoutIt("1")
	})

	It("boots its previous kernel with the modules, and reboots by kured's file for an edit", Label("long"), func() {
		k.Delete(panics)
		k.WaitGone(panics)
		k.Edit(hello, func(spec *v1beta1.ModuleSpec) {
			spec.Rollout = &v1beta1.Rollout{Strategy: v1beta1.RolloutOnReboot, RequestReboot: true}
			spec.ModuleLoader.Container.Modprobe.Parameters = []string{"greeting=edited"}
		})
		Eventually(onNode).WithArguments(sentinel).ShouldNot(BeEmpty())
		Eventually(k.NMC).WithArguments(guest.NodeName).Should(
			HaveField("Status.NextBoot.Images", And(HaveLen(2), HaveEach(HaveField("Reason", v1beta1.ReasonStaged)))))

		Expect(lab.RebootNode(ctx, "6.1")).To(Succeed())
		expectInOrder("kernel: hello: edited", "Starting containerd")
		waitForWorker()
		k.Status(hello, Counts(1, 1, 1), HaveField("NotReady", BeEmpty()), HaveField("Rollout.Places", BeEmpty()))
		Expect(onNode(sentinel)).To(BeEmpty())
		Expect(k.Node(guest.NodeName).Annotations).NotTo(HaveKey(v1beta1.DeckhouseRebootAnnotation))

		k.Edit(hello, func(spec *v1beta1.ModuleSpec) {
			spec.Rollout, spec.ModuleLoader.Container.Modprobe.Parameters = nil, []string{"greeting=early"}
		})
		k.WaitReady(hello, 1)
	})

	It("comes up without a module that panics three seconds after its load", Label("long"), func() {
		k.WaitReady(k.Create(atBoot(module("kbootpanic"))), 1)
		Eventually(rebootCheck).Should(ContainSubstring("True"))
		comesUpWithoutIt("2")
	})

	It("has nothing of the unit left once no Module asks for it, and reloads nothing for that", func() {
		Expect(strings.Fields(Must(onNode(unitFiles)))).To(HaveLen(3))
		k.Edit(hello, func(spec *v1beta1.ModuleSpec) { spec.ModuleLoader.LoadAtBoot = false })
		k.Status(hello)
		for _, ref := range []v1beta1.ModuleRef{panics, firmware} {
			k.Delete(ref)
			k.WaitGone(ref)
		}
		Expect(onNode(unitFiles)).To(BeEmpty())
		Expect(onNode("dmesg")).NotTo(ContainSubstring("hello: goodbye"))
	})
})

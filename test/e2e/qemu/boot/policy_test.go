package boot_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

const (
	// openCipher makes the kernel load algif_aead on demand. The parent of a script is the guest's agent.
	openCipher = "/proc/$PPID/exe open-cipher"
	// Without the path, the guest's shell would run BusyBox's modprobe.
	kmod        = "/sbin/modprobe "
	policyFiles = "find /etc/modprobe.d /etc/modules-load.d -name '*kernel-modules-policy*'"
	loads       = `{name: br-netfilter}, {name: nf_conntrack, parameters: [hashsize=100000]}, {name: ipv6},
		{name: fs-squashfs}, {name: no_such_module, optional: true}`
)

func residents() []string {
	return strings.Fields(Must(onNode("cut -d ' ' -f 1 /proc/modules")))
}

func applyPolicy(name, spec string) {
	GinkgoHelper()
	k.Apply(PolicyManifest(name, strings.Join(strings.Fields(spec), " ")))
}

var _ = Describe("A KernelModulePolicy", Ordered, func() {
	AfterAll(func() { k.Run("delete kmp --all") })

	It("only reports in an audit, and then stops an unprivileged program from loading a module on demand", func() {
		Expect(residents()).NotTo(ContainElement("algif_aead"))
		Must(onNode(openCipher))
		applyPolicy("deny", "{mode: Audit, deny: [algif-aead]}")
		k.PolicyStatus("deny", NotCompliant(v1beta1.ReasonLoaded, "algif_aead", guest.NodeName))
		Expect(onNode(policyFiles)).To(BeEmpty())

		applyPolicy("deny", "{deny: [algif-aead, vfio]}")
		k.PolicyStatus("deny", EnforcedOn(1))
		// vfio has a soft dependency, for which modprobe would skip an install command.
		for _, script := range []string{openCipher, kmod + "algif_aead", kmod + "vfio", kmod + "vfio_pci"} {
			_, err := onNode(script)
			Expect(err).To(HaveOccurred(), script)
		}
		Expect(residents()).NotTo(ContainElement(BeElementOf("algif_aead", "vfio")))
	})

	It("reports a module that is in use, one that is built in, and one that is loaded by hand", func() {
		Must(onNode(kmod + "algif_hash; mkdir -p /mnt/formats; mount -t binfmt_misc none /mnt/formats"))
		applyPolicy("stubborn", "{deny: [binfmt_misc, af_alg, ipv6]}")
		k.PolicyStatus("stubborn",
			NotCompliant(v1beta1.ReasonInUse, "is in use by the binfmt_misc mount /mnt/formats", guest.NodeName),
			NotCompliant(v1beta1.ReasonInUse, "af_alg is in use by algif_hash", guest.NodeName),
			NotCompliant(v1beta1.ReasonBuiltIn, "ipv6", guest.NodeName))

		By("denying the holder too, and then deleting that policy")
		applyPolicy("stubborn", "{deny: [af_alg, algif_hash]}")
		k.PolicyStatus("stubborn", EnforcedOn(1))
		Expect(residents()).NotTo(ContainElement("af_alg"))
		k.Run("delete kmp stubborn")
		Eventually(residents).Should(ContainElements("af_alg", "algif_hash"))

		Must(onNode(kmod + "--ignore-install algif_aead"))
		k.PolicyStatus("deny", NotCompliant(v1beta1.ReasonLoadedAgain, "has unloaded it", guest.NodeName))
	})

	It("loads each entry by itself, and disturbs no other module for a new one", func() {
		Must(onNode(kmod + "nf_conntrack"))
		applyPolicy("load", "{load: ["+loads+"]}")
		k.PolicyStatus("load", EnforcedOn(1))
		Expect(residents()).To(ContainElements("br_netfilter", "squashfs"))
		Expect(onNode("cat /sys/module/nf_conntrack/parameters/hashsize")).To(Equal("100352"), "the kernel rounds it")

		// A module that is loaded again gets a new directory.
		const instances = "stat -c '%i %n' /sys/module/*/holders"
		before := strings.Split(Must(onNode(instances)), "\n")
		applyPolicy("load", "{load: ["+loads+", {name: nbd, parameters: [nbds_max=1]}]}")
		k.PolicyStatus("load", EnforcedOn(1))
		Expect(strings.Split(Must(onNode(instances)), "\n")).To(And(ContainElements(before), HaveLen(len(before)+1)))

		applyPolicy("load", "{load: ["+loads+", {name: nbd, parameters: [nbds_max=2]}]}")
		k.PolicyStatus("load", NotCompliant(v1beta1.ReasonRebootRequired, "nbds_max=1 instead of 2", guest.NodeName))
	})

	It("holds straight after a reboot, before any worker runs", func() {
		Must(onNode("systemctl mask kubelet"))
		Expect(lab.Guest.Boot(ctx, lab.Guest.Series)).To(Succeed())
		_, err := onNode(openCipher)
		Expect(err).To(MatchError(ContainSubstring("no such file or directory")))
		Expect(residents()).To(And(ContainElement("br_netfilter"), Not(ContainElement("algif_aead"))))
		Expect(onNode("cat /sys/module/nbd/parameters/nbds_max")).To(Equal("2"))

		Must(onNode("systemctl unmask kubelet; systemctl start kubelet"))
		waitForWorker()
		k.PolicyStatus("load", EnforcedOn(1))
		k.PolicyStatus("deny", EnforcedOn(1))
	})

	It("leaves nothing but the loaded modules when it is deleted", func() {
		k.Run("delete kmp deny load")
		Eventually(onNode).WithArguments(policyFiles).Should(BeEmpty())
		Must(onNode(openCipher))
		Expect(residents()).To(ContainElements("algif_aead", "br_netfilter"))
	})
})

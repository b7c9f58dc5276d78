package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/lifecycle"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

func shell(script string) (string, error) {
	command := exec.CommandContext(ctx, "bash", "-ec", script)
	command.Env = []string{
		"PATH=" + k.Bin + ":" + k.Checkout.Path("bin") + ":/usr/bin:/bin", "HOME=" + GinkgoT().TempDir(), "KUBECONFIG=" + filepath.Join(k.Dir, "admin.kubeconfig"),
	}
	command.Dir = GinkgoT().TempDir()
	output, err := command.CombinedOutput()
	return string(output), err
}

// runbook runs the commands under one heading of the manual's page.
func runbook(heading string) string {
	GinkgoHelper()
	page := string(Must(os.ReadFile(k.Checkout.Path("docs", "moving-from-kmm.md"))))
	block := regexp.MustCompile("(?s)## " + heading + "\n.*?```sh\n(.*?)```").FindStringSubmatch(page)
	output, err := shell(block[1])
	Expect(err).NotTo(HaveOccurred(), output)
	return output
}

var _ = Describe("A cluster that ran KMM", func() {
	It("is taken over by the runbook without a reload, and can be given back", func() {
		disable()
		DeferCleanup(enable)
		node := addNode("a")
		Eventually(box.Fleet.Kernel).WithArguments(node).ShouldNot(BeNil())
		box.Fleet.Kernel(node).Insert("acme", "a:1")
		ref := k.Create(withPlugin(module("acme", "a:1")))
		k.Run("label node " + node + " " + ref.ReadyLabel() + "= kmm.node.kubernetes.io/acme.ready= " +
			"kmm.node.kubernetes.io/" + ns + ".acme.device-plugin-target= beta.kmm.node.kubernetes.io/version-worker-pod." + ns + ".acme=1")
		leftovers := strings.NewReplacer("$NS", ns, "$NODE", node, "$KERNEL", sandbox.Kernel, "$UID", string(k.Module(ref).UID), "$BOOT", k.Node(node).Status.NodeInfo.BootID).
			Replace(string(Must(os.ReadFile("testdata/kmm.yaml"))))
		k.Apply(leftovers)
		DeferCleanup(k.Run, "delete crd preflightvalidations.kmm.sigs.x-k8s.io")
		DeferCleanup(k.Run, "delete deployments --all --namespace kmm-operator-system")
		Must(k.Kubectl(ctx, leftovers[strings.LastIndex(leftovers, "---"):], "apply", "--server-side", "--subresource=status", "-f", "-"))
		Eventually(pods).Should(HaveLen(2))

		Expect(runbook("1. Check")).To(And(ContainSubstring("is running"), ContainSubstring("acme-loader is a v1 loader"), ContainSubstring("acme-plugin will be replaced")))
		k.Run("label namespace " + ns + " pod-security.kubernetes.io/enforce=baseline")
		output, err := shell("kubectl kmod migrate --check")
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring("problem: Module " + ref.String() + " would not be admitted"))
		k.Run("label namespace " + ns + " pod-security.kubernetes.io/enforce-")

		By("not fighting a controller that still runs")
		applyModuleConfig(`{enabled: true}`)
		expectNotReady(lifecycle.ReasonKMMRunning, "kmm-operator-controller")
		Eventually(k.Run).WithArguments("get deployments,daemonsets --namespace " + v1beta1.Namespace).Should(And(ContainSubstring("webhook"), Not(ContainSubstring("worker"))))
		disable()
		Expect(k.Module(ref).Status.Conditions).To(BeEmpty())
		Expect(k.Labels(node)).To(HaveKey(ref.ReadyLabel()))

		runbook("2. Stop KMM")
		runbook("3. Enable the module")
		k.WaitReady(ref, 1)
		Expect(history(node)).To(Equal([]string{"load acme a:1"}))
		Eventually(k.NMC).WithArguments(node).Should(HaveField("Status.Modules", ConsistOf(HaveField("ImageDigest", Not(BeEmpty())))))
		Expect(daemonSets()).To(ConsistOf(HaveField("Name", "acme-loader"), HaveField("Name", HavePrefix("acme-device-plugin-"))))
		Eventually(pods).Should(And(HaveLen(2), HaveEach(HaveField("Finalizers", BeEmpty()))))
		Expect(marks(node)).To(ConsistOf(ref.ReadyLabel(), ref.PluginReadyLabel("device-plugin"), HaveSuffix(".announced")))
		Expect(k.Labels(node)).NotTo(HaveKey(HavePrefix("beta.")))
		Expect(k.Run("get validatingwebhookconfigurations")).NotTo(ContainSubstring("kmm-operator"))
		Expect(k.Run("get crd preflightvalidations.kmm.sigs.x-k8s.io -o jsonpath={.spec.conversion.strategy}")).To(Equal("None"))

		runbook("The way back")
		Expect(history(node)).To(Equal([]string{"load acme a:1"}))
		Expect(k.NMC(node).Status.Modules).To(HaveLen(1))
		Expect(k.Run("get deployment kmm-operator-controller --namespace kmm-operator-system -o jsonpath={.spec.replicas}")).To(Equal("1"))
		Eventually(k.Run).WithArguments("get namespaces").ShouldNot(ContainSubstring(v1beta1.Namespace))
	})
})

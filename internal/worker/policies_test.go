package worker_test

import (
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sim"
)

// govern sets the node's policies. Each is the fields of one as YAML, and they get the names a, b and so on.
func (n *node) govern(policies ...string) {
	n.mu.Lock()
	n.config.Spec.Policies = nil
	for i, fields := range policies {
		policy := fixture.FromYAML[v1beta1.NodePolicy]("{" + fields + "}")
		policy.Name, policy.ID = string(rune('a'+i)), fields
		n.config.Spec.Policies = append(n.config.Spec.Policies, *policy)
	}
	n.config.Generation++
	n.mu.Unlock()
	n.worker.Observe(n.stored())
	synctest.Wait()
}

// findings returns the messages of a policy's report, by reason.
func (n *node) findings(policy int) map[string]string {
	found := map[string]string{}
	for _, finding := range n.status().Policies[policy].Findings {
		found[finding.Reason] = finding.Message
	}
	return found
}

func only(reason, message string) OmegaMatcher {
	return And(HaveLen(1), HaveKeyWithValue(reason, ContainSubstring(message)))
}

var _ = Describe("A policy's deny", func() {
	It("unloads an unused module with one report, and all is undone with the policy", onNode(func(n *node) {
		n.kernel.Insert("weak_one", "")
		n.govern("deny: [weak-one, never_loaded]")
		Expect(n.residents()).To(BeEmpty())
		Expect(n.disk.Files()).To(Equal(map[string]string{sim.DenyFile: "never_loaded weak_one"}))
		pass(time.Hour)
		n.start()
		Expect(n.findings(0)).To(BeEmpty())
		Expect(n.writes).To(Equal(1))

		n.govern()
		Expect(n.residents()).To(Equal([]string{"weak_one"}))
		Expect(n.disk.Files()).To(BeEmpty())
		Expect(n.status().Policies).To(BeEmpty())
	}))

	It("reports what is in use, built in or unknown, and unloads once the use has ended", onNode(func(n *node) {
		n.kernel.Insert("used", "")
		n.kernel.Hold("used", true)
		n.govern("deny: [used, builtin, missing]")
		Expect(n.findings(0)).To(And(HaveLen(2), HaveKey(v1beta1.ReasonInUse), HaveKey(v1beta1.ReasonBuiltIn)))
		Expect(n.status().Policies[0].Notice).To(HaveSuffix("does not have missing"))
		n.kernel.Hold("used", false)
		pass(10 * time.Second)
		Expect(n.findings(0)).To(only(v1beta1.ReasonBuiltIn, "builtin"))
	}))

	It("unloads what someone has loaded again, says so for a minute, and never restores it", onNode(func(n *node) {
		n.govern("deny: [weak]")
		n.kernel.Insert("weak", "")
		pass(10 * time.Second)
		Expect(n.residents()).To(BeEmpty())
		Expect(n.findings(0)).To(only(v1beta1.ReasonLoadedAgain, "weak"))
		pass(70 * time.Second)
		Expect(n.findings(0)).To(BeEmpty())
		n.govern()
		Expect(n.residents()).To(BeEmpty())
	}))

	It("holds after a reboot without the API, and even if the journal is lost", onNode(func(n *node) {
		n.govern("deny: [weak]")
		n.apiDown.Store(true)
		n.reboot()
		n.kernel.Insert("weak", "")
		pass(20 * time.Second)
		Expect(n.residents()).To(BeEmpty())
		n.stop()
		Expect(n.disk.Write(nil)).To(Succeed())
		n.start()
		pass(time.Minute)
		Expect(n.disk.Files()).To(HaveKey(sim.DenyFile))
	}))

	It("does not let a restore bring back a denied dependency", onNode(func(n *node) {
		n.kernel.Insert("a_needs_weak", "")
		n.govern("deny: [a_needs_weak, weak]")
		n.govern("deny: [weak]")
		Expect(n.kernel.History()).To(Equal([]string{"load a_needs_weak", "unload a_needs_weak"}))
	}))

	It("does not let a Module's deletion restore a denied in-tree module", onNode(func(n *node) {
		n.kernel.Insert("weak", "")
		n.ask(entry("a", "a:1", "inTreeModulesToRemove: [weak]"))
		n.govern("deny: [weak]")
		n.ask()
		Expect(n.kernel.History()).To(Equal([]string{"load weak", "unload weak", "load a a:1", "unload a"}))
	}))

	It("asks for a reboot if a Module is never unloaded", onNode(func(n *node) {
		n.ask(entry("a", "a:1", "unloadPolicy: Never"))
		n.govern("deny: [a]")
		Expect(n.findings(0)).To(only(v1beta1.ReasonRebootRequired, "Module drv/a"))
	}))

	It("keeps a Module from loading, until it is lifted", onNode(func(n *node) {
		n.govern("deny: [weak]")
		n.ask(entry("a_needs_weak", "a:1"))
		Expect(n.status()).To(pending(v1beta1.ReasonDenied))
		Expect(n.kernel.History()).To(BeEmpty())
		n.govern()
		Expect(n.status().Modules).To(ConsistOf(HaveField("Dependencies", ConsistOf("weak"))))
	}))
})

var _ = Describe("A policy's load", func() {
	It("treats each entry by itself, disturbs none for another, and never unloads", onNode(func(n *node) {
		const entries = "load: [{name: missing_one}, {name: a}, {name: builtin}, {name: missing-two, optional: true}"
		n.govern(entries + "]")
		Expect(n.findings(0)).To(only(v1beta1.ReasonAbsent, "no module missing_one for"))
		n.govern(entries + ", {name: b}]")
		Expect(n.disk.Files()[sim.LoadFile]).To(Equal("missing_one a builtin missing_two b"))
		n.govern()
		Expect(n.kernel.History()).To(Equal([]string{"load a", "load b"}))
		Expect(n.disk.Files()).To(BeEmpty())
	}))

	DescribeTable("gives a loaded module a parameter, or says why not",
		func(parameter string, first, afterReboot OmegaMatcher) {
			onNode(func(n *node) {
				n.kernel.Insert("a", "")
				n.govern("load: [{name: a, parameters: [" + parameter + "]}]")
				Expect(n.findings(0)).To(first)
				Expect(n.kernel.History()).To(HaveLen(1))
				n.reboot()
				Expect(n.findings(0)).To(afterReboot)
			})()
		},
		Entry("writable", "size=5", BeEmpty(), BeEmpty()),
		Entry("read-only", "readonly=5", only(v1beta1.ReasonRebootRequired, "readonly=0 instead of 5"), BeEmpty()),
		Entry("read-only, with that value", "readonly=N", BeEmpty(), BeEmpty()),
		Entry("hidden", "hidden=5", only(v1beta1.ReasonRebootRequired, "may not have"), BeEmpty()),
		Entry("unknown", "hidden_typo=5", only(v1beta1.ReasonUnknownParameter, "hidden_typo"), HaveLen(1)),
		Entry("refused", "size=bad", only(v1beta1.ReasonParameterRefused, "refused"), BeEmpty()),
	)

	It("gives way to a denial, to an older policy's parameter and to a Module, and says so", onNode(func(n *node) {
		n.ask(entry("gpu", "gpu:1", "inTreeModulesToRemove: [nouveau]"))
		n.govern("load: [{name: weak}, {name: a_needs_weak}, {name: x, parameters: [size=1]}]",
			"deny: [weak], load: [{name: x, parameters: [size=2]}, {name: nouveau}]")
		Expect(n.findings(0)).To(only(v1beta1.ReasonDenied, "weak, which a_needs_weak needs"))
		Expect(n.findings(1)).To(And(
			only(v1beta1.ReasonConflict, "KernelModulePolicy a sets size=1"),
			only(v1beta1.ReasonConflict, "Module drv/gpu"),
		))
		Expect(n.residents()).To(Equal([]string{"gpu", "x"}))
		Expect(n.disk.Files()[sim.LoadFile]).To(Equal("x size=1"))
	}))

	It("leaves out of the next boot a refused value, and a module whose dependency is denied", onNode(func(n *node) {
		n.kernel.Insert("a", "")
		const loads = "load: [{name: a, parameters: [size=bad, other=1]}, {name: b_needs_weak}]"
		n.govern(loads)
		n.govern(loads, "deny: [weak]")
		Expect(n.findings(0)).To(And(HaveKey(v1beta1.ReasonParameterRefused), HaveKey(v1beta1.ReasonDenied)))
		Expect(n.disk.Files()[sim.LoadFile]).To(Equal("a other=1"))
	}))

	It("has its parameters when a denial is lifted", onNode(func(n *node) {
		n.kernel.Insert("a", "")
		n.govern("deny: [a]")
		n.govern("load: [{name: a, parameters: [readonly=5]}]")
		Expect(n.findings(0)).To(BeEmpty())
	}))

	It("does not take a hidden parameter of an earlier load as set", onNode(func(n *node) {
		n.govern("load: [{name: a, parameters: [hidden=1]}]")
		Expect(n.kernel.Remove("a")).To(Succeed())
		n.govern("load: [{name: a, parameters: [hidden=2]}]")
		n.govern("load: [{name: a, parameters: [hidden=1]}]")
		Expect(n.findings(0)).To(HaveKey(v1beta1.ReasonRebootRequired))
	}))

	It("goes on with the others, and with a new denial, if a load hangs", onNode(func(n *node) {
		const loads = "load: [{name: hangs}, {name: a}]"
		n.govern(loads)
		pass(5 * time.Minute)
		n.govern(loads, "deny: [weak]")
		Expect(n.findings(0)).To(only(v1beta1.ReasonLoadFailed, "hangs: the kernel has not finished"))
		Expect(n.disk.Files()).To(Equal(map[string]string{sim.LoadFile: "a", sim.DenyFile: "weak"}))
		Expect(n.loads.Load()).To(BeEquivalentTo(2))
	}))

	It("gives up on a module after the node has gone down twice during its load", onNode(func(n *node) {
		n.govern("load: [{name: panic}]")
		n.reboot()
		n.reboot()
		Expect(n.findings(0)).To(only(v1beta1.ReasonCrashedNode, "twice"))
		Expect(n.disk.Files()).To(BeEmpty())
	}))
})

var _ = It("An audit changes nothing, and says what would happen", onNode(func(n *node) {
	n.kernel.Insert("weak", "")
	n.govern("audit: true, deny: [weak], load: [{name: a}, {name: builtin, parameters: [size=1]}]")
	Expect(n.findings(0)).To(And(
		HaveKey(v1beta1.ReasonLoaded), HaveKey(v1beta1.ReasonNotLoaded), HaveKey(v1beta1.ReasonParameterDiffers)))
	Expect(n.kernel.History()).To(HaveLen(1))
	Expect(n.kernel.Parameter("builtin", "size").Value).To(Equal("0"))
	Expect(n.disk.Files()).To(BeEmpty())
}))

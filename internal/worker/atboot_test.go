package worker_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/worker"
	"github.com/kernelmodules/kernel-modules/test/sim"
)

type bootFiles struct {
	*sim.Disk
	n *node
}

func (b bootFiles) InstallUnit() error {
	if b.n.lacksSystemd.Load() {
		return errors.New("the node does not run systemd")
	}
	return b.Disk.InstallUnit()
}

func atBoot(e v1beta1.NodeModuleSpec) v1beta1.NodeModuleSpec {
	e.LoadAtBoot, e.Turn = true, nil
	return e
}

// bootWithUnit boots a kernel, and runs the systemd unit without a registry. The node goes down n.crashDelay after an
// image whose name has "crashes" is in the kernel. It reports whether that has happened.
func (n *node) bootWithUnit(release string, wentDownEarly bool) (hasCrashed bool) {
	GinkgoHelper()
	n.powerCycle(release)
	n.registryDown.Store(true)
	parts := n.parts()
	parts.WentDownEarly = wentDownEarly
	w, err := worker.New(parts)
	Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithCancel(context.Background())
	var unit sync.WaitGroup
	defer unit.Wait()
	defer cancel()
	unit.Go(func() { _ = w.LoadAtBoot(ctx) }) // It fails after a crash.
	for range 3 * time.Minute / time.Second {
		pass(time.Second)
		if strings.Contains(strings.Join(n.kernel.History(), " "), "crashes") {
			pass(n.crashDelay)
			n.changesLeft.Store(0)
			return true
		}
	}
	return false
}

var _ = Describe("The systemd unit", func() {
	It("loads only the entries that ask for it, and the worker takes them over", onNode(func(n *node) {
		n.ask(atBoot(entry("early", "e:1", "{inTreeModulesToRemove: [old], modprobe: {}}")), entry("late", "l:1"))
		n.bootWithUnit("6.1", false)
		Expect(n.kernel.History()).To(Equal([]string{"load early e:1"}))
		n.start()
		Expect(n.kernel.History()).To(Equal([]string{"load early e:1", "load late l:1"}))
		Expect(n.status()).To(And(HaveField("Modules", HaveLen(2)), HaveField("NextBoot", BeZero())))
	}))

	It("goes on after a load that fails, and leaves it to the worker", onNode(func(n *node) {
		n.ask(atBoot(entry("a", "broken:1")), atBoot(entry("b", "b:1")))
		n.bootWithUnit("6.1", false)
		Expect(n.residents()).To(Equal([]string{"b"}))
		n.start()
		Expect(n.status()).To(pending(v1beta1.ReasonLoadFailed))
	}))

	DescribeTable("skips only the module that has twice crashed the node after its load",
		func(delay time.Duration, otherImage string) {
			onNode(func(n *node) {
				n.crashDelay = delay
				n.ask(atBoot(entry("a", otherImage)), atBoot(entry("c", "crashes:1")), atBoot(entry("z", "z:1")))
				pass(time.Minute)
				Expect(n.bootWithUnit("6.1", false)).To(BeTrue())
				Expect(n.bootWithUnit("6.1", true)).To(BeTrue())
				Expect(n.bootWithUnit("6.1", true)).To(BeFalse())
				Expect(n.residents()).To(Equal([]string{"a", "z"}))
				n.start()
				Expect(n.status()).To(pending(v1beta1.ReasonCrashedNode))
			})()
		},
		Entry("at once", time.Duration(0), "a:1"),
		Entry("15 seconds later", 15*time.Second, "a:1"),
		Entry("while another load was running", time.Duration(0), "slow:1"),
	)

	It("goes back to the previous module after two such crashes", onNode(func(n *node) {
		n.ask(atBoot(entry("c", "good:1")))
		n.ask(atBoot(entry("c", "crashes:2")))
		Expect(n.bootWithUnit("6.1", false)).To(BeTrue())
		Expect(n.bootWithUnit("6.1", true)).To(BeTrue())
		Expect(n.bootWithUnit("6.1", true)).To(BeFalse())
		Expect(n.kernel.History()).To(Equal([]string{"load c good:1"}))
		n.start()
		Expect(n.status()).To(pending(v1beta1.ReasonRolledBack))
	}))

	It("forgets a power failure once a boot has lasted", onNode(func(n *node) {
		n.ask(atBoot(entry("a", "a:1")))
		for _, wentDownEarly := range []bool{false, true, false, true, false, true} {
			n.bootWithUnit("6.1", wentDownEarly)
			Expect(n.residents()).To(Equal([]string{"a"}))
		}
	}))

	It("loads nothing for a kernel that was not prepared", onNode(func(n *node) {
		n.ask(atBoot(entry("a", "a:1")))
		n.bootWithUnit("6.12", false)
		Expect(n.residents()).To(BeEmpty())
	}))

	It("is reported if it has not run", onNode(func(n *node) {
		n.ask(atBoot(entry("a", "a:1")))
		n.reboot()
		Expect(n.residents()).To(Equal([]string{"a"}))
		Expect(n.status().NextBoot.UnitProblem).To(ContainSubstring("journalctl"))
	}))

	It("is reported if it cannot be installed, and the module is loaded all the same", onNode(func(n *node) {
		n.lacksSystemd.Store(true)
		n.ask(atBoot(entry("a", "a:1")))
		Expect(n.status()).To(And(
			HaveField("Modules", HaveLen(1)), HaveField("Pending", BeEmpty()),
			HaveField("NextBoot", Equal(v1beta1.NextBoot{UnitProblem: "the node does not run systemd"})),
		))
		n.ask()
		Expect(n.status()).To(And(HaveField("Pending", BeEmpty()), HaveField("NextBoot", BeZero())))
	}))
})

var _ = It("withdraws its request for a reboot when it stops, and makes it again when it starts", onNode(func(n *node) {
	e := entry("a", "a:1")
	e.Turn = &v1beta1.Turn{Step: v1beta1.StepRebootRequested, Reboot: v1beta1.RebootRequest{BootID: "first"}}
	n.ask(e)
	n.stop()
	Expect(n.disk.Files()).To(BeEmpty())
	n.start()
	Expect(n.disk.Files()).To(HaveKey(sim.SentinelFile))
	n.reboot()
	Expect(n.disk.Files()).To(BeEmpty())
}))

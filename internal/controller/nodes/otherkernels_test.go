package nodes_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/test/sim"
)

const loadsAtBoot = "moduleLoader: {loadAtBoot: true, container: {modprobe: {}}}"

func (w *world) unsafe() int {
	return w.count(func(m *machine) bool { return w.nodes[m.name].Labels[v1beta1.RebootUnsafeLabel] == "true" })
}

// prepared returns the images that a node's entry has for its other kernels.
func (m *machine) prepared(ref v1beta1.ModuleRef) (images []string) {
	m.locked(func() {
		for _, other := range m.configs[m.name].Spec.Find(ref).OtherKernels {
			images = append(images, other.Config.ContainerImage)
		}
	})
	return images
}

func (m *machine) history() (steps []string) {
	m.locked(func() { steps = m.kernel.History() })
	return steps
}

var (
	isReady      = hasCondition(v1beta1.ConditionReady, metav1.ConditionTrue, v1beta1.ReasonLoaded)
	isRebootSafe = HaveField("RebootUnsafe", BeEmpty())
)

func isRebootUnsafe(reason string, nodes int32, parts ...string) OmegaMatcher {
	group := And(HaveField("Reason", reason), HaveField("Count", nodes), hasMessage(parts))
	return And(
		HaveField("RebootUnsafe", ConsistOf(group)),
		hasCondition(v1beta1.ConditionRebootUnsafe, metav1.ConditionTrue, reason, parts...),
	)
}

var _ = Describe("A newer kernel that a node has installed", func() {
	It("is prepared for without a change to the running one, and then needs no registry",
		inCluster(3, modules(manifest(base, 1, "")), func(w *world, nodes []*machine) {
			nodes[0].install("6.2")
			pass(time.Minute)
			Expect(nodes[0].prepared(base)).To(Equal([]string{"good:0-6.2"}))
			Expect(nodes[1].prepared(base)).To(BeEmpty())
			Expect(nodes[0].history()).To(Equal([]string{"load base good:0-6.1"}))
			Expect(w.status(base)).To(And(isReady, isRebootSafe))
			w.expectNoWrites()

			w.registryDown.Store(true)
			nodes[0].boot("6.2")
			pass(time.Minute)
			Expect(nodes[0].history()).To(Equal([]string{"load base good:0-6.2"}))
			Expect(nodes[0].prepared(base)).To(BeEmpty())
			Expect(w.status(base)).To(isReady)
		}))

	It("causes no write when the worker restarts",
		inCluster(1, modules(manifest(base, 1, loadsAtBoot)), func(w *world, nodes []*machine) {
			nodes[0].install("6.2")
			pass(time.Minute)
			var before, after int
			w.locked(func() { before = w.writes })
			w.registryDown.Store(true)
			nodes[0].comeBack()
			pass(time.Minute)
			w.locked(func() { after = w.writes })
			Expect(after).To(Equal(before))
		}))

	It("makes a reboot unsafe for a Module and its dependant while it has no mapping",
		inCluster(2, modules(manifest(base, 1, ""), manifest(dependant, 1, "")), func(w *world, nodes []*machine) {
			w.change(base, func(s *v1beta1.ModuleSpec) { s.ModuleLoader.Container.KernelMappings[0].Regexp = `^6\.1` })
			nodes[0].install("6.2")
			pass(time.Minute)
			Expect(w.status(base)).To(And(isReady, isRebootUnsafe(v1beta1.ReasonNoKernelMapping, 1, "kernel 6.2")))
			Expect(w.status(dependant)).To(isRebootUnsafe(v1beta1.ReasonWaitingForDependency, 1, "drv/base"))
			Expect(w.unsafe()).To(Equal(1))
			w.expectNoWrites()

			w.change(base, func(s *v1beta1.ModuleSpec) { s.ModuleLoader.Container.KernelMappings[0].Regexp = `^6` })
			pass(time.Minute)
			Expect(w.status(base)).To(isRebootSafe)
			Expect(w.unsafe() + w.unloaded(base)).To(BeZero())
		}))

	It("makes a reboot unsafe until its image can be pulled",
		inCluster(1, modules(manifest(base, 1, "")), func(w *world, nodes []*machine) {
			w.registryDown.Store(true)
			nodes[0].install("6.2")
			pass(time.Minute)
			Expect(w.status(base)).To(And(isReady, isRebootUnsafe(v1beta1.ReasonImagePullFailed, 1, "kernel 6.2")))
			Expect(w.status(base)).To(hasCondition(v1beta1.ConditionDegraded, "False", v1beta1.ReasonNoFailure))
			w.registryDown.Store(false)
			pass(3 * time.Minute)
			Expect(w.unsafe()).To(BeZero())
		}))

	It("decides by the newest kernel, and prepares for the one between too",
		inCluster(1, modules(manifest(base, 1, "")), func(w *world, nodes []*machine) {
			nodes[0].install("6.2-missing")
			nodes[0].install("6.3")
			pass(time.Minute)
			Expect(nodes[0].prepared(base)).To(Equal([]string{"good:0-6.2-missing", "good:0-6.3"}))
			Expect(w.status(base)).To(isRebootSafe)
		}))

	DescribeTable("makes a reboot unsafe on the other nodes once its module has failed on one",
		func(release, reason string) {
			inCluster(3, modules(manifest(base, 1, "")), func(w *world, nodes []*machine) {
				for _, m := range nodes {
					m.install(release)
				}
				pass(time.Minute)
				Expect(w.unsafe()).To(BeZero())
				nodes[0].boot(release)
				pass(3 * time.Minute)
				Expect(w.status(base)).To(isRebootUnsafe(reason, 2, release))
			})()
		},
		Entry("by refusing to load", "6.2-broken", v1beta1.ReasonLoadFailed),
		Entry("by crashing it", "6.2-panic", v1beta1.ReasonHalted),
	)

	It("gets the revision that a paused rollout holds the node on, and the latest one",
		inCluster(2, modules(manifest(base, 1, "")), func(w *world, nodes []*machine) {
			w.setPaused(base, true)
			w.setImage(base.Name, "good:1-")
			nodes[0].install("6.2")
			pass(time.Minute)
			Expect(nodes[0].prepared(base)).To(Equal([]string{"good:0-6.2", "good:1-6.2"}))
			w.registryDown.Store(true)
			nodes[0].boot("6.2")
			pass(time.Minute)
			Expect(nodes[0].history()).To(Equal([]string{"load base good:0-6.2"}))
			w.setPaused(base, false)
			pass(time.Minute)
			Expect(w.images(base)).To(Equal(map[string]int{"good:1-6.1": 1, "good:1-6.2": 1}))
		}))

	It("gets the version that the node's label names",
		inCluster(1, modules(manifest(base, 1, hasVersion)), func(w *world, nodes []*machine) {
			w.setImage(base.Name, "good:1-")
			nodes[0].install("6.2")
			pass(time.Minute)
			Expect(nodes[0].prepared(base)).To(Equal([]string{"good:0-6.2"}))
			Expect(w.status(base)).To(isRebootSafe)
		}))

	It("does not get a revision that has halted the rollout",
		inCluster(3, modules(manifest(base, 1, loadsAtBoot)), func(w *world, nodes []*machine) {
			nodes[2].install("6.2")
			w.setImage(base.Name, "broken:1-")
			pass(2 * time.Minute)
			Expect(w.status(base)).To(And(isHaltedFor(v1beta1.ReasonRolledBack), isRebootSafe))
			Expect(nodes[2].prepared(base)).To(Equal([]string{"good:0-6.2"}))
		}))

	It("is still tried by few nodes first, unless the Module has loadAtBoot",
		inCluster(8, modules(manifest(base, 2, "")), func(w *world, nodes []*machine) {
			for _, m := range nodes {
				m.install("6.2-panic")
			}
			pass(time.Minute)
			for _, m := range nodes {
				m.boot("6.2-panic")
			}
			pass(10 * time.Minute)
			w.locked(func() { Expect(len(w.crashed["good:0-6.2-panic"])).To(BeElementOf(1, 2)) })
		}))
})

var _ = Describe("A Module with loadAtBoot", func() {
	It("takes its base with it, is taken over without a reload, and follows the node back to its previous kernel",
		inCluster(1, modules(manifest(base, 1, ""), manifest(dependant, 1, loadsAtBoot)),
			func(w *world, nodes []*machine) {
				m := nodes[0]
				m.install("6.2")
				pass(time.Minute)
				w.registryDown.Store(true)
				for _, release := range []string{"6.2", "6.1"} {
					m.boot(release)
					pass(0) // Neither the worker nor the hooks have had time to do anything.
					loads := []string{"load base good:0-" + release, "load dependant good:0-" + release}
					Expect(m.history()).To(Equal(loads))
					pass(time.Minute)
					Expect(m.history()).To(Equal(loads))
					Expect(w.status(dependant)).To(And(isReady, isRebootSafe))
				}
			}))

	It("leaves nothing on the node once the field is unset, and reloads nothing for that",
		inCluster(1, modules(manifest(base, 1, loadsAtBoot)), func(w *world, nodes []*machine) {
			Expect(nodes[0].disk.Files()).To(HaveKey(sim.UnitFile))
			w.change(base, func(s *v1beta1.ModuleSpec) { s.ModuleLoader.LoadAtBoot = false })
			pass(time.Minute)
			Expect(nodes[0].disk.Files()).To(BeEmpty())
			Expect(w.unloaded(base)).To(BeZero())
			Expect(w.status(base)).To(isReady)
		}))
})

package nodes_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/test/sim"
)

const requestsReboot = "rollout: {strategy: OnReboot, requestReboot: true}"

// requests returns how many nodes have Deckhouse's annotation, and how many have kured's file.
func (w *world) requests() []int {
	return []int{
		w.count(func(m *machine) bool { return hasRebootAnnotation(w.nodes[m.name]) }),
		w.count(func(m *machine) bool { return m.disk.Files()[sim.SentinelFile] != "" }),
	}
}

func (w *world) reboots() (sum int) {
	w.count(func(m *machine) bool {
		sum += m.requestedReboots
		return true
	})
	return sum
}

func (w *world) stopRebootManager(isStopped bool) {
	for _, m := range w.sortedMachines() {
		m.locked(func() { m.ignoresRequests = isStopped })
	}
}

var _ = Describe("A rollout with requestReboot", func() {
	onReboot := modules(manifest(base, 2, requestsReboot+", "+hasPlugin))

	It("reboots each node once, and unloads nothing", inCluster(20, onReboot, func(w *world, _ []*machine) {
		w.setImage(base.Name, "good:1-")
		pass(20 * time.Minute)
		Expect(w.status(base)).To(isComplete)
		Expect(w.reboots()).To(Equal(20))
		Expect(w.unloaded(base)).To(BeZero())
		Expect(w.requests()).To(Equal([]int{0, 0}))
		w.expectNoWrites()
	}))

	DescribeTable("halts after the first nodes, and goes on after a correction",
		func(image string) {
			inCluster(10, onReboot, func(w *world, _ []*machine) {
				w.setImage(base.Name, image)
				pass(time.Hour)
				Expect(w.status(base)).To(isHaltedFor(v1beta1.ReasonRolledBack))
				Expect(w.reboots()).To(BeElementOf(1, 2))
				Expect(w.images(base)).To(Equal(map[string]int{"good:0-6.1": 10}))
				Expect(w.requests()).To(Equal([]int{0, 0}))
				w.setImage(base.Name, "good:2-")
				pass(20 * time.Minute)
				Expect(w.status(base)).To(isComplete)
			})()
		},
		Entry("if the module does not load", "broken:1-"),
		Entry("if the module crashes the node", "panic:1-"),
	)

	It("waits for the reboot manager for any time, and takes its requests back when it is paused",
		inCluster(5, onReboot, func(w *world, _ []*machine) {
			w.stopRebootManager(true)
			w.setImage(base.Name, "good:1-")
			pass(3 * time.Hour)
			Expect(w.requests()).To(Equal([]int{2, 2}))
			Expect(w.status(base)).To(And(
				hasGroup(string(v1beta1.StepRebootRequested), 2, "Deckhouse or kured"),
				hasGroup(v1beta1.ReasonRebootRequired, 3, "maxUnavailable is used up by"),
				HaveField("Rollout.Halt", BeNil()),
			))
			Expect(w.ready(base)).To(Equal(5))
			w.expectNoWrites()
			w.setPaused(base, true)
			pass(time.Minute)
			Expect(w.requests()).To(Equal([]int{0, 0}))
			Expect(w.status(base)).To(hasGroup(v1beta1.ReasonRebootRequired, 5, "paused"))
		}))

	It("leaves an administrator's own request alone",
		inCluster(1, onReboot, func(w *world, nodes []*machine) {
			w.stopRebootManager(true)
			nodes[0].changeNode("is to be rebooted", func(node *corev1.Node) {
				node.Annotations[v1beta1.DeckhouseRebootAnnotation] = ""
			})
			w.setImage(base.Name, "good:1-")
			pass(time.Minute)
			w.deleteModule(base.Name)
			pass(time.Minute)
			Expect(w.status(base)).To(BeNil())
			Expect(w.requests()).To(Equal([]int{1, 0}))
		}))

	It("halts if a node does not come back", inCluster(5, onReboot, func(w *world, nodes []*machine) {
		w.stopRebootManager(true)
		w.setImage(base.Name, "good:1-")
		pass(time.Minute)
		for _, m := range nodes {
			if m.disk.Files()[sim.SentinelFile] != "" {
				m.goDown()
			}
		}
		pass(4 * time.Minute)
		Expect(w.status(base)).To(hasGroup(string(v1beta1.StepRebooting), 2))
		w.stopRebootManager(false)
		pass(time.Hour)
		Expect(w.status(base)).To(isHaltedFor(v1beta1.ReasonNodesLost, "has not returned", "nodeTimeout"))
		Expect(w.reboots()).To(BeZero())
	}))

	It("keeps within the budget of every Module on the nodes",
		inCluster(6, modules(manifest(base, 3, requestsReboot), manifest(unrelated, 1, "")),
			func(w *world, _ []*machine) {
				w.stopRebootManager(true)
				w.setImage(base.Name, "good:1-")
				pass(time.Minute)
				Expect(w.requests()).To(Equal([]int{1, 1}))
				Expect(w.status(base).Rollout.WaitingFor).To(ContainSubstring("Module drv/unrelated"))
			}))

	It("asks no node whose reboot is unsafe for another Module",
		inCluster(3, modules(manifest(base, 2, requestsReboot), manifest(unrelated, 2, "")),
			func(w *world, nodes []*machine) {
				w.change(unrelated, func(s *v1beta1.ModuleSpec) {
					s.ModuleLoader.Container.KernelMappings[0].Regexp = `^6\.1`
				})
				nodes[0].install("6.2")
				pass(time.Minute)
				w.setImage(base.Name, "good:1-")
				pass(10 * time.Minute)
				Expect(w.reboots()).To(Equal(2))
				Expect(w.status(base)).To(hasGroup(v1beta1.ReasonRebootRequired, 1, "reboot-check"))
			}))

	It("reboots only the nodes whose module is in use if the strategy is Rolling",
		inCluster(4, modules(manifest(base, 1, "rollout: {requestReboot: true}")), func(w *world, nodes []*machine) {
			nodes[1].hold(base.Name, true)
			w.setImage(base.Name, "good:1-")
			pass(10 * time.Minute)
			Expect(w.status(base)).To(isComplete)
			Expect(w.reboots()).To(Equal(1))
		}))

	It("paces the nodes whose version label has moved",
		inCluster(6, modules(manifest(base, 2, requestsReboot+", "+hasVersion)), func(w *world, _ []*machine) {
			w.stopRebootManager(true)
			w.setImage(base.Name, "good:1-")
			w.labelAllForLatestVersion()
			pass(time.Minute)
			Expect(w.requests()).To(Equal([]int{2, 2}))
			w.stopRebootManager(false)
			pass(10 * time.Minute)
			Expect(w.status(base)).To(isComplete)
		}))

	DescribeTable("halts if a dependant does not load after the reboot",
		func(release string) {
			manifests := modules(manifest(base, 1, requestsReboot), manifest(dependant, 1, ""))
			inCluster(5, manifests, func(w *world, nodes []*machine) {
				for _, m := range nodes {
					m.install(release)
				}
				nodes[4].boot(release)
				pass(time.Minute)
				w.setImage(base.Name, "alien:1-")
				pass(time.Hour)
				Expect(w.status(base)).To(isHaltedFor(v1beta1.ReasonDependantFailed, "drv/dependant"))
				Expect(w.reboots()).To(Equal(1))
			})()
		},
		Entry("into the same kernel", "6.1"),
		Entry("into a newer one", "6.2"),
	)

	It("loads a new image on a new kernel, where no node has tried it, with the smallest budget",
		inCluster(3, modules(manifest(base, 1, requestsReboot)), func(w *world, nodes []*machine) {
			for _, m := range nodes {
				m.install("6.2")
			}
			pass(time.Minute)
			w.setImage(base.Name, "good:1-")
			pass(10 * time.Minute)
			Expect(w.status(base)).To(isComplete)
			Expect(w.images(base)).To(Equal(map[string]int{"good:1-6.2": 3}))
		}))

	It("waits until the new image is also there for the kernel that the node would boot",
		inCluster(1, onReboot, func(w *world, nodes []*machine) {
			nodes[0].install("6.2")
			pass(time.Minute)
			w.change(base, func(s *v1beta1.ModuleSpec) {
				s.ModuleLoader.Container.KernelMappings = []v1beta1.KernelMapping{
					{Literal: "6.1", ContainerImage: "good:1-6.1"},
					{Literal: "6.2", ContainerImage: "good:1-6.2", Build: &v1beta1.Build{}},
				}
			})
			pass(time.Hour)
			Expect(w.reboots()).To(BeZero())
			Expect(w.status(base)).To(And(isRebootSafe, hasGroup(v1beta1.ReasonRebootRequired, 1, "kernel 6.2")))
		}))

	It("asks the next node only when the last has all its Modules back",
		inCluster(3, modules(manifest(base, 1, requestsReboot), manifest(unrelated, 1, "")),
			func(w *world, _ []*machine) {
				w.setImage(unrelated.Name, "slow:1-")
				pass(2 * time.Minute)
				w.setImage(base.Name, "good:1-")
				isOut := func(m *machine) bool {
					return hasRebootAnnotation(w.nodes[m.name]) || m.image(unrelated.Name) == ""
				}
				for range 300 {
					pass(time.Second)
					Expect(w.count(isOut)).To(BeNumerically("<=", 1))
				}
				Expect(w.status(base)).To(isComplete)
			}))

	It("lets another Module's edit and deletion go first if nobody answers its request",
		inCluster(4, modules(manifest(base, 1, requestsReboot), manifest(unrelated, 1, "")),
			func(w *world, _ []*machine) {
				w.stopRebootManager(true)
				w.setImage(base.Name, "good:1-")
				pass(time.Minute)
				w.setImage(unrelated.Name, "good:1-")
				pass(2 * time.Minute)
				Expect(w.status(unrelated)).To(isComplete)
				w.deleteModule(unrelated.Name)
				pass(2 * time.Minute)
				Expect(w.status(unrelated)).To(BeNil())
				Expect(w.requests()).To(Equal([]int{1, 1}))
			}))
})

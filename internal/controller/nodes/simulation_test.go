package nodes_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many seeds to simulate")
	firstSeed = flag.Uint64("first-seed", 1, "the seed to start from")

	ref = v1beta1.ModuleRef{Namespace: "drv", Name: "acme"}
)

// TestRolloutsKeepTheirInvariantsAndConverge runs the real hook logic and real workers on a fake clock.
// A seed fixes the scenario and each actor's faults. Go's scheduler and the workers' jitter vary the rest.
func TestRolloutsKeepTheirInvariantsAndConverge(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				w := simulate(t.Context(), seed)
				NewWithT(t).Expect(w.violations).To(BeEmpty(), func() string { return strings.Join(w.log, "\n") })
			})
		})
	}
}

func simulate(ctx context.Context, seed uint64) *world {
	ctx, stop := context.WithCancel(ctx)
	w := &world{
		seed: seed, ctx: ctx, nodes: map[string]*corev1.Node{}, configs: map[string]*v1beta1.NodeModulesConfig{},
		pods: map[string][]*corev1.Pod{}, machines: map[string]*machine{},
	}
	d := w.newDice()
	w.budget = 1 + d.below(3)
	w.module = newModule(d, w.budget)
	w.startHook(300 * time.Millisecond)
	w.startHook(10 * time.Second)
	for range 3 + d.below(4) {
		w.addMachine()
	}
	w.converge("good:0-")

	w.faulty.Store(true)
	w.setImage("good:1-")
	for i := range 10 + d.below(15) {
		time.Sleep(d.upTo([]time.Duration{time.Second, 5 * time.Second, 30 * time.Second}[d.below(3)]))
		w.disturb(d, i)
	}
	w.faulty.Store(false)
	w.repairAll()

	stop()
	for _, m := range w.machines {
		m.stopWorker()
	}
	w.actors.Wait()
	return w
}

func newModule(d *dice, budget int) *nodeplan.Module {
	m := fixture.Module(ref.Namespace, ref.Name, "good:0-$KERNEL_FULL_VERSION", fixture.Selector{})
	minute := &metav1.Duration{Duration: time.Minute}
	m.Spec.Rollout = &v1beta1.Rollout{MaxUnavailable: new(intstr.FromInt(budget)), NodeTimeout: minute}
	if d.oneIn(2) {
		m.Spec.Rollout.Drain = &v1beta1.Drain{Timeout: minute}
	}
	if d.oneIn(2) {
		m.Spec.DevicePlugin = &v1beta1.DevicePluginSpec{}
	}
	return &nodeplan.Module{ObjectMeta: m.ObjectMeta, Spec: &m.Spec, Status: v1beta1.ModuleStatus{
		Conditions: []metav1.Condition{{Type: v1beta1.ConditionAccepted, Status: metav1.ConditionTrue}},
	}}
}

// edit does what the user and the modules hook would.
func (w *world) edit(what string, change func(*nodeplan.Module)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tell("the user %s", what)
	w.editModule(func(m *nodeplan.Module) {
		history := []nodeplan.Revision{{Name: w.nextVersion(), Spec: w.module.Spec}}
		if m.History != nil {
			history = append(history, m.History()...)
		}
		m.History = func() []nodeplan.Revision { return history }
		change(m)
	})
}

func (w *world) setImage(prefix string) {
	w.edit("asks for "+prefix, func(m *nodeplan.Module) {
		m.Spec.ModuleLoader.Container.KernelMappings[0].ContainerImage = prefix + "$KERNEL_FULL_VERSION"
	})
}

func (w *world) disturb(d *dice, step int) {
	names := slices.Sorted(maps.Keys(w.machines))
	m := w.machines[names[d.below(len(names))]]
	image := func(kind string) func() { return func() { w.setImage(fmt.Sprintf("%s:%d-", kind, d.below(3))) } }
	events := []func(){
		image("good"), image("good"), image("broken"), image("missing"), image("slow"),
		func() { w.edit("pauses or resumes", func(m *nodeplan.Module) { m.Spec.Rollout.Paused = d.oneIn(3) }) },
		func() {
			annotations := map[string]string{v1beta1.RetryAnnotation: fmt.Sprint(step)}
			w.edit("retries", func(m *nodeplan.Module) { m.Annotations = annotations })
		},
		func() {
			strategy := []v1beta1.RolloutStrategy{v1beta1.RolloutOnReboot, "", ""}[d.below(3)]
			setStrategy := func(m *nodeplan.Module) { m.Spec.Rollout.Strategy = strategy }
			w.edit("sets the strategy "+string(strategy), setStrategy)
		},
		func() { m.boot(m.kernel.Boot().Release) },
		func() { m.boot(fmt.Sprint("6.", 1+d.below(2))) },
		m.goDown, m.comeBack, m.comeBack, w.addMachine,
		func() { m.kernel.Hold(ref.Name, true) },
		func() { w.locked(func() { m.blocksEviction = true }) },
		func() { w.locked(func() { w.editNode(m.name, func(*corev1.Node) {}) }) }, // a heartbeat
		func() {
			w.locked(func() {
				if _, ours := w.nodes[m.name].Annotations[v1beta1.CordonAnnotation]; !ours {
					m.adminCordon = !m.adminCordon
					w.editNode(m.name, func(node *corev1.Node) { node.Spec.Unschedulable = m.adminCordon })
				}
			})
		},
		func() {
			if len(names) > 2 {
				m.stopWorker()
				w.locked(func() {
					w.tell("%s is deleted", m.name)
					delete(w.nodes, m.name)
					delete(w.machines, m.name)
					w.changed()
				})
			}
		},
	}
	events[d.below(len(events))]()
}

// repairAll removes every obstacle. One last edit must then reach every node, and leave nothing to write.
func (w *world) repairAll() {
	for _, name := range slices.Sorted(maps.Keys(w.machines)) {
		m := w.machines[name]
		m.kernel.Hold(ref.Name, false)
		w.locked(func() { m.blocksEviction = false })
		m.comeBack()
	}
	time.Sleep(time.Minute) // for the runs that have stalled
	w.setImage("good:last-")
	w.edit("lets it roll", func(m *nodeplan.Module) { m.Spec.Rollout.Paused, m.Spec.Rollout.Strategy = false, "" })
	w.converge("good:last-")

	time.Sleep(15 * time.Second)
	var writes int
	w.locked(func() { writes = w.writes })
	time.Sleep(30 * time.Second)
	w.locked(func() { w.require(w.writes == writes, "a steady cluster made %d writes", w.writes-writes) })
}

func (w *world) converge(image string) {
	why := "no time"
	for deadline := time.Now().Add(10 * time.Minute); why != "" && time.Now().Before(deadline); {
		time.Sleep(2 * time.Second)
		w.locked(func() { why = w.whyNotConverged(image) })
	}
	w.locked(func() { w.require(why == "", "no convergence: %s", why) })
}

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

	// Every simulation has the base. Some have a Module that depends on it, or one that has nothing to do with it.
	base      = v1beta1.ModuleRef{Namespace: "drv", Name: "base"}
	dependant = v1beta1.ModuleRef{Namespace: "drv", Name: "dependant"}
	unrelated = v1beta1.ModuleRef{Namespace: "drv", Name: "unrelated"}
)

const (
	poolLabel      = "pool"
	kernelVariable = "$KERNEL_FULL_VERSION"
	unloadDelay    = 4 * time.Minute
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

func newWorld(ctx context.Context, seed uint64) *world {
	w := &world{
		seed: seed, modules: map[string]*simulated{}, nodes: map[string]*corev1.Node{},
		configs: map[string]*v1beta1.NodeModulesConfig{}, pods: map[string][]*corev1.Pod{},
		machines: map[string]*machine{}, crashed: map[string]map[string]bool{},
	}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w
}

// start applies the manifests, starts the hooks, and adds nodes.
func (w *world) start(manifests []*v1beta1.Module, nodes int) {
	w.manifests = manifests
	w.usesOnReboot = slices.ContainsFunc(manifests, func(m *v1beta1.Module) bool {
		return m.Spec.ModuleLoader.LoadAtBoot || m.Spec.Rollout.Strategy == v1beta1.RolloutOnReboot
	})
	w.createMissingModules()
	w.startHook(300 * time.Millisecond)
	w.startHook(10 * time.Second)
	for range nodes {
		w.addMachine()
	}
}

func (w *world) stop() {
	w.cancel()
	for _, m := range w.sortedMachines() {
		m.powerCycle(func() bool { return false })
	}
	w.actors.Wait()
}

func simulate(ctx context.Context, seed uint64) *world {
	w := newWorld(ctx, seed)
	defer w.stop()
	d := w.newDice()
	w.start(newManifests(d), 3+d.below(4))
	w.waitUntil(w.whyNotConverged)

	w.faulty.Store(true)
	w.setImage(base.Name, "good:1-")
	for i := range 10 + d.below(15) {
		time.Sleep(d.upTo([]time.Duration{time.Second, 5 * time.Second, 30 * time.Second}[d.below(3)]))
		w.disturb(d, i)
	}
	w.faulty.Store(false)
	w.repairAll()
	if len(w.violations) == 0 {
		w.faulty.Store(true)
		[]func(*dice){w.slipAndUndo, w.haltAndLoadAfresh, w.deleteAll, w.denyBase}[d.below(4)](d)
	}
	return w
}

func newManifests(d *dice) []*v1beta1.Module {
	manifests := []*v1beta1.Module{newManifest(d, base, poolLabel)}
	if d.oneIn(4) {
		manifests[0].Spec.ModuleLoader.Container.Version = "v0"
	}
	if d.oneIn(2) {
		manifests = append(manifests, newManifest(d, dependant, base.ReadyLabel()))
	}
	if d.oneIn(4) {
		manifests = append(manifests, newManifest(d, unrelated, poolLabel))
	}
	return manifests
}

func newManifest(d *dice, ref v1beta1.ModuleRef, label string) *v1beta1.Module {
	m := fixture.Module(ref.Namespace, ref.Name, "good:0-"+kernelVariable, fixture.Selector{label: ""})
	minute := &metav1.Duration{Duration: time.Minute}
	m.Spec.Rollout = &v1beta1.Rollout{
		MaxUnavailable: new(intstr.FromInt(1 + d.below(3))),
		NodeTimeout:    minute,
		UnloadDelay:    &metav1.Duration{Duration: []time.Duration{0, 10 * time.Second, unloadDelay}[d.below(3)]},
	}
	if d.oneIn(2) {
		m.Spec.Rollout.Drain = &v1beta1.Drain{Timeout: minute}
	}
	if d.oneIn(2) {
		m.Spec.DevicePlugin = &v1beta1.DevicePluginSpec{}
	}
	m.Spec.Rollout.RequestReboot, m.Spec.ModuleLoader.LoadAtBoot = d.oneIn(3), d.oneIn(5)
	if m.Spec.Rollout.RequestReboot && d.oneIn(2) {
		m.Spec.Rollout.Strategy = v1beta1.RolloutOnReboot
	}
	return m
}

func (w *world) sortedMachines() []*machine {
	var machines []*machine
	w.locked(func() {
		for _, name := range slices.Sorted(maps.Keys(w.machines)) {
			machines = append(machines, w.machines[name])
		}
	})
	return machines
}

// repairAll removes every obstacle. One last edit must then reach every node, and leave nothing to write.
func (w *world) repairAll() {
	w.deletePolicy()
	for _, m := range w.sortedMachines() {
		for _, manifest := range w.manifests {
			m.hold(manifest.Name, false)
		}
		w.locked(func() { m.blocksEviction = false })
		m.setSelected(true)
		m.comeBack()
	}
	time.Sleep(time.Minute) // for the runs that have stalled
	for _, manifest := range w.manifests {
		w.editRollout(manifest.Name, "lets it roll", func(r *v1beta1.Rollout) { r.Paused, r.Strategy = false, "" })
	}
	w.waitUntil(func() string {
		for _, m := range w.modules {
			if m.DeletionTimestamp != nil {
				return fmt.Sprintf("%s is not gone: %+v", m.Name, m.Status)
			}
		}
		return ""
	})
	w.createMissingModules()
	for _, manifest := range w.manifests {
		w.editRollout(manifest.Name, "lets it roll", func(r *v1beta1.Rollout) { r.Strategy = "" })
		w.setSelector(manifest.Name, false)
		w.setImage(manifest.Name, "good:last-")
	}
	w.labelAllForLatestVersion()
	w.converge()
	w.expectNoWrites()
	for _, m := range w.sortedMachines() {
		w.locked(func() { m.relabelled, m.wasUnselected = false, false })
	}
	w.locked(func() { w.isRepaired = true })
}

// converge waits until every node has the latest specs. If a Module halts, the user retries it: its new image may have
// been loaded on a base that it does not fit, or during another Module's panic.
func (w *world) converge() {
	for retry := range 5 {
		if w.poll(4*time.Minute, w.whyNotConverged) == "" {
			return
		}
		for _, manifest := range w.manifests {
			var isHalted bool
			w.locked(func() { isHalted = nodeplan.IsHalted(&w.modules[manifest.Name].Module) })
			if isHalted {
				w.retry(manifest.Name, 1000+retry)
			}
		}
	}
	w.waitUntil(w.whyNotConverged)
}

func (w *world) expectNoWrites() {
	time.Sleep(15 * time.Second)
	var writes int
	w.locked(func() { writes = w.writes })
	time.Sleep(30 * time.Second)
	w.locked(func() { w.require(w.writes == writes, "a steady cluster made %d writes", w.writes-writes) })
}

// slipAndUndo makes every node stop matching the base. Only the budget's worth may lose it before the user notices.
func (w *world) slipAndUndo(d *dice) {
	for _, manifest := range w.manifests {
		w.editRollout(manifest.Name, "sets the delay", func(r *v1beta1.Rollout) {
			r.UnloadDelay.Duration = unloadDelay
		})
	}
	machines := w.sortedMachines()
	steps := map[*machine]int{}
	for _, m := range machines {
		steps[m] = len(m.kernel.History())
	}
	if d.oneIn(2) {
		w.setSelector(base.Name, true)
	} else {
		for _, m := range machines {
			time.Sleep(d.upTo(3 * time.Second))
			m.setSelected(false)
		}
	}
	time.Sleep(2 * time.Minute)
	w.faulty.Store(false)
	w.setSelector(base.Name, false)
	for _, m := range machines {
		m.setSelected(true)
	}
	time.Sleep(unloadDelay)
	w.converge()
	w.locked(func() {
		lost := w.nodesWhere(func(m *machine) bool {
			return slices.Contains(m.kernel.History()[steps[m]:], "unload "+base.Name)
		})
		w.require(len(lost) <= w.modules[base.Name].budget(), "one slip has taken the module from %v", lost)
	})
}

// haltAndLoadAfresh rolls out a bad image. Nodes that then join or boot another kernel must get the good one.
func (w *world) haltAndLoadAfresh(d *dice) {
	kinds := []string{"broken", "missing", "panic"}
	w.setImage(base.Name, kinds[d.below(len(kinds))]+":final-")
	w.labelAllForLatestVersion()
	time.Sleep(d.upTo(time.Minute))
	w.sortedMachines()[0].boot("6.3")
	w.addMachine()
	w.addMachine()
	time.Sleep(time.Minute)
	w.faulty.Store(false)
	w.waitUntil(func() string {
		for name, m := range w.machines {
			image := m.image(base.Name)
			if image == "" || !isLabelled(w.nodes[name], base) || hasOurCordon(w.nodes[name]) {
				return name + " is out of service, and runs " + image
			}
		}
		return ""
	})
}

// deleteAll deletes every Module. Nothing of them may be left.
func (w *world) deleteAll(d *dice) {
	for _, manifest := range w.manifests {
		w.deleteModule(manifest.Name)
		time.Sleep(d.upTo(10 * time.Second))
	}
	time.Sleep(time.Minute)
	w.faulty.Store(false)
	w.waitUntil(func() string {
		for name, m := range w.machines {
			residents, _ := m.kernel.Residents()
			node := w.nodes[name]
			if len(residents)+len(node.Annotations)+len(w.modules) > 0 || node.Spec.Unschedulable != m.adminCordon {
				return fmt.Sprint(name, " has ", residents, node.Annotations, " of ", len(w.modules), " Modules")
			}
		}
		return ""
	})
}

// poll calls whyNot until it returns "", or until the time is up. It returns the last result.
func (w *world) poll(limit time.Duration, whyNot func() string) string {
	why := "no time"
	for deadline := time.Now().Add(limit); why != "" && time.Now().Before(deadline); {
		time.Sleep(2 * time.Second)
		w.locked(func() { why = whyNot() })
	}
	return why
}

func (w *world) waitUntil(whyNot func() string) {
	why := w.poll(10*time.Minute, whyNot)
	w.locked(func() { w.require(why == "", "no convergence: %s", why) })
}

package nodes_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// This file has the helpers for the specs that tell one story each in the simulated cluster, without faults.
// The invariants are checked at every step of those too.

var suite *testing.T

func TestScenarios(t *testing.T) {
	suite = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "nodes")
}

// inCluster returns a spec that runs on a fake clock. The cluster has had time to load the Modules.
func inCluster(nodes int, manifests func() []*v1beta1.Module, spec func(w *world, nodes []*machine)) func() {
	return func() {
		synctest.Test(suite, func(t *testing.T) {
			defer GinkgoRecover()
			w := newWorld(t.Context(), 1)
			defer func() {
				w.stop()
				GinkgoWriter.Println(strings.Join(w.log, "\n"))
			}()
			w.isRepaired = true
			w.start(manifests(), nodes)
			pass(2 * time.Minute)
			spec(w, w.sortedMachines())
			w.locked(func() { Expect(w.violations).To(BeEmpty()) })
		})
	}
}

// pass advances the fake clock.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// manifest returns a Module with a good image. rest is the rest of its spec, as YAML.
func manifest(ref v1beta1.ModuleRef, budget int, rest string) *v1beta1.Module {
	label := poolLabel
	if ref == dependant {
		label = base.ReadyLabel()
	}
	m := fixture.Module(ref.Namespace, ref.Name, "good:0-"+kernelVariable, fixture.Selector{label: ""})
	given := fixture.FromYAML[v1beta1.ModuleSpec]("{" + rest + "}")
	m.Spec.DevicePlugin, m.Spec.StartupTaint = given.DevicePlugin, given.StartupTaint
	m.Spec.Rollout = given.Rollout.WithDefaults()
	m.Spec.Rollout.MaxUnavailable = new(intstr.FromInt(budget))
	if given.ModuleLoader != nil {
		loader := &m.Spec.ModuleLoader.Container
		loader.Version, loader.UnloadPolicy = given.Version(), given.ModuleLoader.Container.UnloadPolicy
		m.Spec.ModuleLoader.LoadAtBoot = given.ModuleLoader.LoadAtBoot
	}
	return m
}

const (
	hasPlugin  = "devicePlugin: {container: {image: plugin}}"
	hasDrain   = "rollout: {drain: {}}"
	hasVersion = "moduleLoader: {container: {version: v0}}"
)

// modules returns copies, so that specs can share their manifests.
func modules(manifests ...*v1beta1.Module) func() []*v1beta1.Module {
	return func() []*v1beta1.Module {
		var copies []*v1beta1.Module
		for _, m := range manifests {
			copies = append(copies, m.DeepCopy())
		}
		return copies
	}
}

// images counts the nodes by the image that they have loaded for a Module. "" stands for none.
func (w *world) images(ref v1beta1.ModuleRef) map[string]int {
	counts := map[string]int{}
	for _, m := range w.sortedMachines() {
		w.locked(func() { counts[m.image(ref.Name)]++ })
	}
	return counts
}

// count returns how many nodes meet a condition.
func (w *world) count(condition func(*machine) bool) int {
	machines := w.sortedMachines()
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(slices.DeleteFunc(machines, func(m *machine) bool { return !condition(m) }))
}

func (w *world) ready(ref v1beta1.ModuleRef) int {
	return w.count(func(m *machine) bool { return isLabelled(w.nodes[m.name], ref) })
}

func (w *world) cordoned() int {
	return w.count(func(m *machine) bool { return hasOurCordon(w.nodes[m.name]) })
}

// unloaded returns on how many nodes a Module has been unloaded in their latest boot.
func (w *world) unloaded(ref v1beta1.ModuleRef) int {
	return w.count(func(m *machine) bool { return slices.Contains(m.kernel.History(), "unload "+ref.Name) })
}

// status returns nil if the Module is gone.
func (w *world) status(ref v1beta1.ModuleRef) (status *v1beta1.ModuleStatus) {
	w.locked(func() {
		if m := w.modules[ref.Name]; m != nil {
			status = &m.Status
		}
	})
	return status
}

func (w *world) change(ref v1beta1.ModuleRef, change func(*v1beta1.ModuleSpec)) {
	w.askAgain(ref.Name, "edits", func(m *simulated) { change(m.Spec) })
}

func (w *world) setPaused(ref v1beta1.ModuleRef, paused bool) {
	w.editRollout(ref.Name, "pauses or resumes", func(r *v1beta1.Rollout) { r.Paused = paused })
}

// hasCondition matches a status by a condition. The message must have all of the parts.
func hasCondition(conditionType string, status metav1.ConditionStatus, reason string, parts ...string) OmegaMatcher {
	find := func(conditions []metav1.Condition) *metav1.Condition {
		return meta.FindStatusCondition(conditions, conditionType)
	}
	matcher := And(Not(BeNil()), HaveField("Status", status), HaveField("Reason", reason), hasMessage(parts))
	return HaveField("Conditions", WithTransform(find, matcher))
}

// hasGroup matches a status in which a number of nodes are not ready for a reason.
func hasGroup(reason string, nodes int32, parts ...string) OmegaMatcher {
	group := And(HaveField("Reason", reason), HaveField("Count", nodes), hasMessage(parts))
	return HaveField("NotReady", ContainElement(group))
}

func hasMessage(parts []string) OmegaMatcher {
	var matchers []OmegaMatcher
	for _, part := range parts {
		matchers = append(matchers, ContainSubstring(part))
	}
	return HaveField("Message", And(matchers...))
}

var isComplete = hasCondition(v1beta1.ConditionProgressing, metav1.ConditionFalse, v1beta1.ReasonComplete)

func isHaltedFor(reason string, parts ...string) OmegaMatcher {
	return And(
		hasCondition(v1beta1.ConditionProgressing, metav1.ConditionFalse, v1beta1.ReasonHalted),
		hasCondition(v1beta1.ConditionDegraded, metav1.ConditionTrue, reason, parts...),
	)
}

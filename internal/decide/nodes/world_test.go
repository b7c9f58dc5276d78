package nodes_test

import (
	"maps"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var now = time.Unix(2e9, 0)

func module(name, image string, selector fixture.Selector) *nodeplan.Module {
	m := fixture.Module("drv", name, image, selector)
	m.Generation = 1
	accepted := metav1.Condition{Type: v1beta1.ConditionAccepted, Status: metav1.ConditionTrue, ObservedGeneration: 1}
	status := v1beta1.ModuleStatus{Conditions: []metav1.Condition{accepted}}
	return &nodeplan.Module{ObjectMeta: m.ObjectMeta, Spec: &m.Spec, Status: status}
}

func container(m *nodeplan.Module) *v1beta1.ModuleLoaderContainerSpec {
	return &m.Spec.ModuleLoader.Container
}

// world is one node with its NodeModulesConfig. A test carries out the plans and makes the worker's reports.
type world struct {
	modules []*nodeplan.Module
	node    *nodeplan.Node
	config  *v1beta1.NodeModulesConfig
	events  []string
	loads   int64
	elapsed time.Duration
	// loginVersions is Planner.LoginVersions.
	loginVersions map[string]string
}

func newWorld(modules ...*nodeplan.Module) *world {
	return &world{modules: modules, node: &nodeplan.Node{
		Name:         "n",
		UID:          "uid",
		Kernel:       "6.8.0",
		BootID:       "first",
		Labels:       map[string]string{"gpu": ""},
		Annotations:  map[string]string{},
		HasWorkloads: true,
	}}
}

func (w *world) planner() *nodeplan.Planner {
	planner := nodeplan.New(w.modules, now.Add(w.elapsed))
	planner.LoginVersions = w.loginVersions
	if w.config != nil {
		planner.Configs = []*v1beta1.NodeModulesConfig{w.config}
	}
	return planner
}

func (w *world) plan() *nodeplan.NodePlan {
	return w.planner().Node(w.node, w.config)
}

// writeStatuses plans the node, and gives each Module its status.
func (w *world) writeStatuses() *nodeplan.NodePlan {
	planner := w.planner()
	np := planner.Node(w.node, w.config)
	freed := map[v1beta1.ModuleRef][]v1beta1.Place{}
	for _, m := range w.modules {
		rollout := ptr.Deref(m.Status.Rollout, v1beta1.RolloutStatus{})
		for _, slot := range slices.Concat(rollout.Places, rollout.Trials) {
			if np.IsDoneWith(m.Ref(), slot) {
				freed[m.Ref()] = append(freed[m.Ref()], slot)
			}
		}
	}
	statuses := planner.Statuses([]*nodeplan.NodePlan{np}, freed)
	for _, m := range w.modules {
		m.Status = *statuses[m.Ref()]
	}
	return np
}

// run is one run of the hook.
func (w *world) run() {
	if w.plan().NeedsFirstTrial() {
		w.writeStatuses()
	}
	np := w.writeStatuses()
	w.node.Cordoned = np.Cordoned
	for _, i := range np.LiftTaints {
		w.node.Taints = slices.Delete(slices.Clone(w.node.Taints), i, i+1)
	}
	if np.ChangesNMC() {
		if w.config == nil {
			w.config = np.NewNMC()
		}
		w.config = w.config.DeepCopy()
		w.config.Spec = *np.Spec.DeepCopy()
		w.config.Generation++
	}
	maps.DeleteFunc(w.node.Labels, func(key, _ string) bool { return nodeplan.IsReadyLabel(key) })
	maps.Copy(w.node.Labels, np.Labels)
	w.node.Annotations = np.Annotations
	for _, event := range np.Events {
		w.events = append(w.events, event.Reason)
	}
}

func pending(entry *v1beta1.NodeModuleSpec, config *v1beta1.ModuleConfig, reason string) v1beta1.PendingModule {
	return v1beta1.PendingModule{ModuleRef: entry.ModuleRef, Fingerprint: config.Fingerprint(), Reason: reason}
}

// reportSuccess acts as the worker. It reports that the kernel is as the spec asks.
func (w *world) reportSuccess() {
	status := v1beta1.NodeModulesConfigStatus{ObservedGeneration: w.config.Generation, BootID: w.node.BootID}
	for _, entry := range w.config.Spec.Modules {
		loaded := v1beta1.NodeModuleStatus{ModuleItem: entry.ModuleItem, Config: entry.Config, BootID: w.node.BootID}
		old := w.config.Status.Find(entry.ModuleRef)
		inThisBoot := old != nil && old.BootID == w.node.BootID
		switch {
		case inThisBoot && old.Config.Fingerprint() == entry.Config.Fingerprint():
			loaded.LastTransitionTime = old.LastTransitionTime
		case inThisBoot && entry.Step() != v1beta1.StepSwapping:
			loaded = *old
			status.Pending = append(status.Pending, pending(&entry, &entry.Config, v1beta1.ReasonRebootRequired))
		default:
			w.loads++
			loaded.LastTransitionTime = metav1.Unix(w.loads, 0)
		}
		status.Modules = append(status.Modules, loaded)
		if entry.Next != nil {
			status.Pending = append(status.Pending, pending(&entry, entry.Next, v1beta1.ReasonStaged))
		}
	}
	w.config.Status = status
}

// reportPending acts as the worker. It reports why the latest config of the first entry is not loaded.
func (w *world) reportPending(reason string) {
	entry := &w.config.Spec.Modules[0]
	config := &entry.Config
	if entry.Next != nil {
		config = entry.Next
	}
	w.config.Status.ObservedGeneration, w.config.Status.BootID = w.config.Generation, w.node.BootID
	problem := pending(entry, config, reason)
	problem.Message = "details"
	w.config.Status.Pending = []v1beta1.PendingModule{problem}
}

// settle runs the hook and the worker often enough for any update to end.
func (w *world) settle() *world {
	for range 12 {
		w.run()
		if w.config != nil {
			w.reportSuccess()
		}
	}
	w.run()
	return w
}

// until runs the hook and the worker until the first entry's update has reached a step.
func (w *world) until(step v1beta1.TurnStep) *world {
	GinkgoHelper()
	for range 12 {
		w.reportSuccess()
		if w.step() != step {
			w.run()
		}
		if w.step() == step {
			return w
		}
	}
	Fail("the update is at " + string(w.step()))
	return nil
}

func (w *world) step() v1beta1.TurnStep {
	return w.config.Spec.Modules[0].Step()
}

// images returns the images of the stored spec.
func (w *world) images() []string {
	var images []string
	if w.config != nil {
		for _, entry := range w.config.Spec.Modules {
			images = append(images, entry.Config.ContainerImage)
		}
	}
	return images
}

func (w *world) isReady(m *nodeplan.Module) bool {
	_, labelled := w.node.Labels[m.Ref().ReadyLabel()]
	return labelled
}

func statusOf(m *nodeplan.Module, worlds ...*world) v1beta1.ModuleStatus {
	planner := nodeplan.New(worlds[0].modules, now)
	var plans []*nodeplan.NodePlan
	for _, w := range worlds {
		plans = append(plans, planner.Node(w.node, w.config))
	}
	return *planner.Statuses(plans, nil)[m.Ref()]
}

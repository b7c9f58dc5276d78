package nodes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file checks the invariants. Each check runs under the world's lock, at the step that could break it.

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		w.violations = append(w.violations, fmt.Sprintf(format, args...))
		w.tell("VIOLATION: "+format, args...)
	}
}

func isLabelled(node *corev1.Node) bool {
	_, labelled := node.Labels[ref.ReadyLabel()]
	return labelled
}

func (m *machine) takeOut() {
	// A node that is down does not count, because the rollout has not taken it out of service.
	m.out = len(m.nodes[m.name].Status.Conditions) == 0
	var out []string
	for name, other := range m.machines {
		if other.out {
			out = append(out, name)
		}
	}
	m.require(len(out) <= m.budget, "the budget is %d, and the rollout has taken out %v", m.budget, out)
}

func (w *world) checkNodeWrite(before, after *corev1.Node) {
	m, announced := w.machines[after.Name], v1beta1.LabelPrefix+"drv.acme.announced"
	annotations := slices.Sorted(maps.Keys(after.Annotations))
	w.tell("%s has label %t, cordon %t, %v", m.name, isLabelled(after), after.Spec.Unschedulable, annotations)
	w.require(!m.adminCordon || after.Spec.Unschedulable, "%s lost its administrator's cordon", m.name)
	getsLabel := !isLabelled(before) && isLabelled(after)
	w.require(!getsLabel || m.image() != "", "%s got the ready label without the module", m.name)
	switch {
	case isLabelled(before) && !isLabelled(after) && !m.booting, !before.Spec.Unschedulable && after.Spec.Unschedulable:
		m.takeOut()
	case isLabelled(after) && (!after.Spec.Unschedulable || m.adminCordon):
		m.out = false
	}
	if isLabelled(after) && after.Annotations[announced] != before.Annotations[announced] {
		m.booting = false
	}
}

func (m *machine) checkUnload() {
	if m.nodes[m.name] == nil {
		return
	}
	m.tell("%s unloads %s", m.name, m.image())
	m.require(!isLabelled(m.nodes[m.name]), "%s unloads under its ready label", m.name)
	entry := m.configs[m.name].Spec.Find(ref)
	hasReplacement := entry != nil && !strings.Contains(entry.Config.ContainerImage, "missing")
	m.require(hasReplacement, "%s unloads without a replacement", m.name)
	m.takeOut()
}

func (w *world) checkStatus(status *v1beta1.ModuleStatus) {
	w.tell("the status has slots %v, halt %v", status.Rollout.Places, status.Rollout.Halt)
	explained := status.ModuleLoader.AvailableNumber
	for _, group := range status.NotReady {
		explained += group.Count
	}
	w.require(explained >= status.ModuleLoader.NodesMatchingSelectorNumber, "a node is not ready, and has no reason")
	w.require(len(status.Rollout.Places) <= w.budget, "%d slots are taken", len(status.Rollout.Places))
}

// whyNotConverged says why the cluster has not settled on an image yet, or returns "".
func (w *world) whyNotConverged(image string) string {
	for name, m := range w.machines {
		node := w.nodes[name]
		switch {
		case m.image() != image+m.kernel.Boot().Release:
			return name + " runs " + m.image()
		case !isLabelled(node) || len(node.Annotations) != 1 || node.Spec.Unschedulable != m.adminCordon:
			return fmt.Sprint(name, " has ", node.Labels, node.Annotations, node.Spec.Unschedulable)
		}
	}
	status := &w.module.Status
	progress := meta.FindStatusCondition(status.Conditions, v1beta1.ConditionProgressing)
	isReady := meta.IsStatusConditionTrue(status.Conditions, v1beta1.ConditionReady)
	isComplete := isReady && progress.Reason == v1beta1.ReasonComplete
	allUpdated := int(status.Rollout.UpdatedNumber) == len(w.nodes) && len(status.OlderRevisions) == 0
	if !isComplete || !allUpdated || len(w.configs) != len(w.nodes) {
		return fmt.Sprintf("the status is %+v", status)
	}
	return ""
}

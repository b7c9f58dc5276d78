package nodes

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file decides which nodes get a slot in a rollout's budget (spec.rollout.maxUnavailable).
//
// The slots are stored in the Module's status, as rollout.places. Each slot records the version of the node's
// NodeModulesConfig. The node's update starts only if the NodeModulesConfig still has that version,
// so one slot cannot be used twice.

// maxSlots keeps a Module's status small.
const maxSlots = 1000

// prepareRollout reads the rollout's settings from the spec, and its slots and its halt from the status.
func (m *module) prepareRollout() {
	var rollout *v1beta1.Rollout
	if m.Spec != nil {
		rollout = m.Spec.Rollout
	}
	m.rollout = rollout.WithDefaults()
	if retry := m.Annotations[v1beta1.RetryAnnotation]; retry != "" {
		m.retry = fmt.Sprintf("%.4x", sha256.Sum256([]byte(retry)))
	}
	recorded := m.Status.Rollout
	if recorded == nil {
		return
	}
	if recorded.Halt != nil && (m.Spec == nil || recorded.Halt.Attempt == m.attempt()) {
		m.halt = recorded.Halt
	}
	m.slots = make(map[string]string, len(recorded.Places))
	for _, slot := range recorded.Places {
		m.slots[slot.Node] = slot.Ticket
	}
}

// budget returns how many nodes may be updated at the same time, given how many match the Module.
func (m *module) budget(matching int) int {
	budget, _ := intstr.GetScaledValueFromIntOrPercent(m.rollout.MaxUnavailable, matching, false)
	return min(max(budget, 1), maxSlots)
}

// IsDoneWith reports whether the node no longer needs its slot. The answer is certain only if the plan
// was made from a live NodeModulesConfig, and from a Node that was read after it.
func (np *NodePlan) IsDoneWith(ref v1beta1.ModuleRef, slot v1beta1.Place) bool {
	_, annotated := np.Node.Annotations[UpdateAnnotation(ref)]
	slotIsUsed := np.nmcVersion() != slot.Ticket
	return slotIsUsed && np.modulePlans[ref].stored.Step() == "" && !annotated
}

// rolloutStatus takes back the freed slots, and gives the free ones to waiting nodes, unless the rollout is halted.
func (m *module) rolloutStatus(plans []*modulePlan, freed []v1beta1.Place, matching int) *v1beta1.RolloutStatus {
	status := &v1beta1.RolloutStatus{}
	if m.Status.Rollout != nil {
		status = m.Status.Rollout.DeepCopy()
	}
	status.Revision = cmp.Or(m.Revision, status.Revision)
	status.UpdatedNumber = 0
	for _, p := range plans {
		status.UpdatedNumber += count(p.isUpdated())
	}
	budget := m.budget(matching)
	status.Halt = m.findHalt(plans, budget)
	status.Places = slices.DeleteFunc(status.Places, func(slot v1beta1.Place) bool {
		return slices.Contains(freed, slot)
	})
	if status.Halt == nil {
		status.Places = append(status.Places, newSlots(plans, status.Places, budget)...)
	}
	return status
}

// newSlots returns a slot for as many of the waiting nodes as the budget allows.
func newSlots(plans []*modulePlan, existing []v1beta1.Place, budget int) []v1beta1.Place {
	// A node counts against the budget if it has a slot, or if it is being updated without one.
	counted := map[string]bool{}
	for _, slot := range existing {
		counted[slot.Node] = true
	}
	var waiting []*modulePlan
	for _, p := range plans {
		if p.stored.Step() != "" {
			counted[p.Node.Name] = true
		} else if p.isReadyForUpdate() && !p.followsVersionLabel() && !counted[p.Node.Name] {
			waiting = append(waiting, p)
		}
	}
	sortForUpdate(waiting)

	free := max(budget-len(counted), 0)
	var slots []v1beta1.Place
	for _, p := range waiting[:min(len(waiting), free)] {
		slots = append(slots, v1beta1.Place{Node: p.Node.Name, Ticket: p.nmcVersion()})
	}
	return slots
}

// sortForUpdate puts first the nodes that are out of service anyway, and then sorts by name.
// That also lets Modules that share a kernel module update the same node at the same time.
func sortForUpdate(plans []*modulePlan) {
	inService := make(map[*modulePlan]int32, len(plans))
	for _, p := range plans {
		inService[p] = count(p.hasReadyLabel() && !p.involvesUpdate())
	}
	slices.SortFunc(plans, func(a, b *modulePlan) int {
		return cmp.Or(cmp.Compare(inService[a], inService[b]), strings.Compare(a.Node.Name, b.Node.Name))
	})
}

package nodes

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// This file decides which nodes get a slot in a Module's budget (spec.rollout.maxUnavailable).
//
// The slots are stored in the Module's status, as rollout.places. Each slot records the version of the node's
// NodeModulesConfig. The node's update starts only if the NodeModulesConfig still has that version,
// so one slot cannot be used twice.
//
// An update stops the Module's dependants too, so it needs room in their budgets. A Module that has a drain also counts
// those of its nodes that anything else has taken out of service.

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
	m.recorded = new(ptr.Deref(m.Status.Rollout, v1beta1.RolloutStatus{}))
	if halt := m.recorded.Halt; halt != nil && (m.Spec == nil || halt.Attempt == m.attempt()) {
		m.halt = halt
	}
	m.slots = make(map[string]string, len(m.recorded.Places))
	for _, slot := range m.recorded.Places {
		m.slots[slot.Node] = slot.Ticket
	}
}

// budget returns how many nodes may be updated at the same time.
func (m *module) budget() int {
	return m.rollout.Budget(int(m.recorded.NodesNumber))
}

// nodesNumber returns status.rollout.nodesNumber. If it fell with each unload, a deletion would get ever slower.
func (m *module) nodesNumber(plans []*modulePlan) int32 {
	var nodes, leaving int32
	for _, p := range plans {
		isLeaving := !p.matching && (p.entry != nil || p.unloading != nil)
		nodes += count(p.matching || isLeaving)
		leaving += count(isLeaving)
	}
	if leaving > 0 {
		return max(nodes, m.recorded.NodesNumber)
	}
	return nodes
}

// IsDoneWith reports whether the node no longer needs a slot or a trial. The answer is certain only if the plan
// was made from a live NodeModulesConfig, and from a Node that was read after it.
func (np *NodePlan) IsDoneWith(ref v1beta1.ModuleRef, slot v1beta1.Place) bool {
	p := np.modulePlans[ref]
	if slot.Fingerprint != "" {
		return p.isDoneWithTrial(slot)
	}
	_, annotated := np.Node.Annotations[UpdateAnnotation(ref)]
	slotIsUsed := np.nmcVersion() != slot.Ticket
	return slotIsUsed && p.storedTurn() == nil && !annotated && !p.hasLostEntry()
}

// chargedBy returns the Modules against whose budgets a slot of owner counts.
func (p *Planner) chargedBy(owner *module, slot v1beta1.Place) []*module {
	return append(p.named(slot.AlsoCounts), owner)
}

// ledger says which nodes count against the budget of each Module. It maps a node's name to a remark about it.
type ledger struct {
	// updating has the nodes that hold a slot, or that are being updated without one.
	updating map[*module]map[string]string
	// out is kept only for the Modules that have a drain. It has all of their nodes that are out of service.
	out map[*module]map[string]string
}

func (p *Planner) newLedger(nodes []*NodePlan) *ledger {
	l := &ledger{updating: map[*module]map[string]string{}, out: map[*module]map[string]string{}}
	byName := make(map[string]*NodePlan, len(nodes))
	for _, m := range p.modules {
		l.updating[m] = map[string]string{}
		if m.drain() != nil {
			l.out[m] = map[string]string{}
		}
	}
	for _, np := range nodes {
		byName[np.Node.Name] = np
		if program := np.Node.TakenOutBy; program != "" {
			l.takeOut(np, program)
		}
		for _, m := range p.modules {
			if np.modulePlans[m.ref].storedTurn() != nil {
				l.charge(np.Node.Name, np, m, []*module{m})
			}
		}
	}
	for _, m := range p.modules {
		for _, slot := range m.recorded.Places {
			l.charge(slot.Node, byName[slot.Node], m, p.chargedBy(m, slot))
		}
	}
	return l
}

// charge counts an update of owner against some budgets. np is nil if the snapshot lacks the node.
func (l *ledger) charge(node string, np *NodePlan, owner *module, charged []*module) {
	remark := "Module " + owner.ref.String()
	for _, m := range charged {
		l.updating[m][node] = remark
	}
	if np != nil {
		l.takeOut(np, remark)
	}
}

func (l *ledger) takeOut(np *NodePlan, remark string) {
	for m, out := range l.out {
		if np.modulePlans[m.ref].concernsNode() {
			out[np.Node.Name] = remark
		}
	}
}

func (p *modulePlan) concernsNode() bool {
	return p.matching || p.stored != nil || p.unloading != nil
}

// fullBudget returns a Module whose budget has no room for the node's update, and the nodes that fill that budget.
// A node that is counted already needs no room.
func (l *ledger) fullBudget(p *modulePlan) (*module, map[string]string) {
	for _, m := range p.stoppedByUpdate() {
		_, isUpdating := l.updating[m][p.Node.Name]
		if len(l.updating[m])+int(count(!isUpdating)) > m.budget() {
			return m, l.updating[m]
		}
		if _, isOut := l.out[m][p.Node.Name]; !isOut && len(l.out[m]) >= m.budget() {
			return m, l.out[m]
		}
	}
	return nil, nil
}

// giveSlots adds to m.recorded a slot for as many of the waiting nodes as the budgets allow.
func (l *ledger) giveSlots(m *module, plans []*modulePlan) {
	rollout := m.recorded
	rollout.WaitingFor = ""
	for _, p := range l.waiting(m, plans) {
		if full, counted := l.fullBudget(p); full != nil {
			if rollout.WaitingFor == "" {
				rollout.WaitingFor = describeFullBudget(m, full, counted)
			}
			continue
		}
		// Nodes that are trying the same config may crash too.
		trying := len(nodesTrying(rollout, &p.latest))
		if p.swappable && trying > 0 && len(l.updating[m])+trying >= m.budget() {
			continue
		}
		also := p.alsoCharged()
		slot := v1beta1.Place{Node: p.Node.Name, Ticket: p.nmcVersion(), AlsoCounts: joinRefs(also)}
		rollout.Places = append(rollout.Places, slot)
		l.charge(slot.Node, p.NodePlan, m, append(also, m))
	}
}

// waiting returns the nodes that need a slot, in the order in which they should get one.
// Nodes that are out of service anyway come first. That also lets Modules that share a kernel module update
// the same node at the same time. Nodes that are not ready come last, because they may keep their slot for long.
func (l *ledger) waiting(m *module, plans []*modulePlan) []*modulePlan {
	hasSlot := map[string]bool{}
	for _, slot := range m.recorded.Places {
		hasSlot[slot.Node] = true
	}
	inService := map[*modulePlan]int32{}
	for _, p := range plans {
		isHalted := p.swappable && m.recorded.Halt != nil && !p.isOnOlderVersion()
		if !isHalted && p.isReadyForUpdate() && !p.needsNoSlot() && p.storedTurn() == nil && !hasSlot[p.Node.Name] {
			inService[p] = count(p.hasReadyLabel() && !p.involvesUpdate())
		}
	}
	return slices.SortedFunc(maps.Keys(inService), func(a, b *modulePlan) int {
		return cmp.Or(
			cmp.Compare(count(a.Node.Down), count(b.Node.Down)),
			cmp.Compare(inService[a], inService[b]),
			strings.Compare(a.Node.Name, b.Node.Name),
		)
	})
}

// stoppedByUpdate returns the Module, and then the others that the update which the node needs would stop.
func (p *modulePlan) stoppedByUpdate() []*module {
	modules := p.withDependants()
	if !p.needsReboot() {
		return modules
	}
	for _, m := range p.othersOnNode() {
		if !slices.Contains(modules, m) {
			modules = append(modules, m)
		}
	}
	return modules
}

// alsoCharged returns the other Modules against whose budgets the node's update counts.
func (p *modulePlan) alsoCharged() []*module {
	also := p.stoppedByUpdate()[1:]
	if len(p.drains()) == 0 {
		return also
	}
	for _, m := range p.planner.modules {
		if m != p.module && m.drain() != nil && p.modulePlans[m.ref].concernsNode() && !slices.Contains(also, m) {
			also = append(also, m)
		}
	}
	return also
}

// describeFullBudget names the nodes that keep an update of waiting from starting.
func describeFullBudget(waiting, full *module, counted map[string]string) string {
	var names []string
	for _, node := range slices.Sorted(maps.Keys(counted)) {
		if remark := counted[node]; remark != "Module "+waiting.ref.String() {
			node += " (" + remark + ")"
		}
		names = append(names, node)
	}
	whose := "maxUnavailable"
	if full != waiting && waiting.dependentLabels[full.readyLabel] {
		whose += " of the dependent Module " + full.ref.String()
	} else if full != waiting {
		whose += " of Module " + full.ref.String() + ", which the reboot would stop too,"
	}
	return whose + " is used up by " + statusmsg.JoinFirst(names, maxNodesPerGroup, ", ")
}

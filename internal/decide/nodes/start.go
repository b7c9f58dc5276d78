package nodes

import (
	"fmt"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file decides whether a node may start an update, which replaces or unloads its module.

// mayStartUpdate reports whether the node may start its update now.
// It needs a slot in the budget, which budget.go gives out, unless the user has changed its version label.
func (p *modulePlan) mayStartUpdate() bool {
	return p.isReadyForUpdate() && (p.needsNoSlot() || p.hasSlot() && p.slotIsWithinBudgets())
}

// needsUpdate reports whether the node's module is to be replaced or unloaded.
func (p *modulePlan) needsUpdate() bool {
	return p.swappable && !p.isHalted() && !p.givesWayToTrials(&p.latest) || p.isDueToUnload()
}

// isReadyForUpdate reports whether the node meets every condition for an update, apart from having a slot.
func (p *modulePlan) isReadyForUpdate() bool {
	return (p.needsUpdate() || p.needsReboot()) && !p.isSkipped() && p.pausedBy() == nil && !p.isInOthersHands()
}

// isSkipped reports whether the update has to wait until the node is back. An unload is tried even on a node that is
// not ready, because the module may be the cause.
func (p *modulePlan) isSkipped() bool {
	return p.Node.Unreachable || p.Node.Down && !p.isLeaving()
}

// isInOthersHands reports whether the update would cordon a node that another program has taken out of service.
func (p *modulePlan) isInOthersHands() bool {
	return p.Node.TakenOutBy != "" && len(p.drains()) > 0
}

func (p *modulePlan) needsNoSlot() bool {
	if p.action == unload {
		return p.pace == withoutSlot
	}
	return p.followsVersionLabel() && !p.needsReboot()
}

// nmcVersion identifies the version of the NodeModulesConfig that the plan was made from.
// The API calls it a ticket.
func (np *NodePlan) nmcVersion() string {
	if np.NMC == nil {
		return ""
	}
	return fmt.Sprintf("%.8s-%d", np.NMC.UID, np.NMC.Generation)
}

// hasSlot reports whether the node has a slot in the budget that it has not used yet.
func (p *modulePlan) hasSlot() bool {
	return p.module.slots[p.Node.Name] == p.nmcVersion()
}

// slotIsWithinBudgets checks the slot again, against the slots of all Modules.
//
// Two overlapping runs can each give out the last slot of a budget, in the status of two different Modules. The hook
// reads all Modules at once before it starts an update. So of two such updates, the later one sees both slots.
func (p *modulePlan) slotIsWithinBudgets() bool {
	return !slices.ContainsFunc(p.stoppedByUpdate(), func(m *module) bool {
		isRecorded := m.recorded.NodesNumber > 0
		return isRecorded && len(m.charged) > m.budget()
	})
}

func (p *modulePlan) isHalted() bool {
	return p.module.halt != nil && p.isMeantForLatest() && !p.followsVersionLabel()
}

// whyOnlyAtBoot says why the module is replaced only when the node reboots. It returns "" if it can be swapped.
func (p *modulePlan) whyOnlyAtBoot() string {
	for _, m := range p.withDependants() {
		switch {
		case m.unloadPolicy() == v1beta1.UnloadNever:
			return "the unloadPolicy of Module " + m.ref.String() + " is Never"
		case m.hasLoader() && m.rollout.Strategy == v1beta1.RolloutOnReboot:
			return "the rollout strategy of Module " + m.ref.String() + " is OnReboot"
		}
	}
	return ""
}

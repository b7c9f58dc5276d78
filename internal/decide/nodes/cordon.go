package nodes

import "github.com/kernelmodules/kernel-modules/api/v1beta1"

// This file works out how updates show on the Node: its annotations and its cordon.

// UpdateAnnotation returns the key of the annotation that a Node has while a Module is being updated on it.
func UpdateAnnotation(ref v1beta1.ModuleRef) string {
	return v1beta1.LabelPrefix + ref.Namespace + "." + ref.Name + updateSuffix
}

func isUpdateAnnotation(key string) bool {
	_, ok := moduleOfKey(key, updateSuffix)
	return ok || key == v1beta1.CordonAnnotation || key == requestedAnnotation
}

// annotateUpdates cordons the node for a drain, and uncordons it when the updates that have drained it have ended.
// If someone else had cordoned the node before, it stays cordoned.
func (np *NodePlan) annotateUpdates() {
	// A program that takes the node out during an update finds it cordoned, and relies on it staying so.
	drained, draining := np.Node.TakenOutBy != "", false
	for ref, p := range np.modulePlans {
		turn := p.storedTurn()
		if turn == nil || turn.Step == v1beta1.StepCanceled {
			continue
		}
		np.Annotations[UpdateAnnotation(ref)] = turn.Ticket
		// An update that an earlier release has started does not record its drain.
		drained = drained || turn.Drained || p.module.drain() != nil
		if turn.Step == v1beta1.StepDraining && p.entry.Step() == v1beta1.StepDraining {
			draining = true
		}
	}
	_, cordonIsOurs := np.Node.Annotations[v1beta1.CordonAnnotation]
	cordonsNow := draining && !np.Node.Cordoned
	np.Cordoned = draining || np.Node.Cordoned && (drained || !cordonIsOurs)
	if cordonsNow || drained && cordonIsOurs {
		np.Annotations[v1beta1.CordonAnnotation] = ""
	}
}

// involvesUpdate reports whether any Module's update is starting, running or ending on the node.
func (np *NodePlan) involvesUpdate() bool {
	if np.any(func(p *modulePlan) bool { return p.storedTurn() != nil || p.entry.Step() != "" }) {
		return true
	}
	for key := range np.Node.Annotations {
		if isUpdateAnnotation(key) {
			return true
		}
	}
	return false
}

// IsUpdating reports whether a Module is being replaced on the node, or is on its way to leave it.
func (np *NodePlan) IsUpdating() bool {
	return np.involvesUpdate() || np.any((*modulePlan).isLeaving)
}

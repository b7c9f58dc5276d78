package nodes

import "github.com/kernelmodules/kernel-modules/api/v1beta1"

// This file works out how updates show on the Node: its annotations and its cordon.

// UpdateAnnotation returns the key of the annotation that a Node has while a Module is being updated on it.
func UpdateAnnotation(ref v1beta1.ModuleRef) string {
	return v1beta1.LabelPrefix + ref.Namespace + "." + ref.Name + updateSuffix
}

func isUpdateAnnotation(key string) bool {
	_, ok := moduleOfKey(key, updateSuffix)
	return ok || key == v1beta1.CordonAnnotation
}

// annotateUpdates cordons the node for a drain, and uncordons it when its last update has ended.
// If someone else had cordoned the node before, it stays cordoned.
func (np *NodePlan) annotateUpdates() {
	updating, draining := false, false
	for ref, p := range np.modulePlans {
		if p.stored.Step() == "" {
			continue
		}
		np.Annotations[UpdateAnnotation(ref)] = p.stored.Turn.Ticket
		updating = true
		if p.stored.Step() == v1beta1.StepDraining && p.entry.Step() == v1beta1.StepDraining {
			draining = true
		}
	}
	_, cordonIsOurs := np.Node.Annotations[v1beta1.CordonAnnotation]
	cordonsNow := draining && !np.Node.Cordoned
	np.Cordoned = draining || np.Node.Cordoned && (updating || !cordonIsOurs)
	if cordonsNow || updating && cordonIsOurs {
		np.Annotations[v1beta1.CordonAnnotation] = ""
	}
}

// involvesUpdate reports whether any Module's update is starting, running or ending on the node.
func (np *NodePlan) involvesUpdate() bool {
	for _, p := range np.modulePlans {
		if p.stored.Step() != "" || p.entry.Step() != "" {
			return true
		}
	}
	for key := range np.Node.Annotations {
		if isUpdateAnnotation(key) {
			return true
		}
	}
	return false
}

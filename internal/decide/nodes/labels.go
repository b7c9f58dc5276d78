package nodes

import (
	"maps"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file says which of a Node's labels and annotations belong to the hooks, and how a plan changes them.

var readySuffixes = []string{
	v1beta1.ReadySuffix,
	"." + v1beta1.RoleDevicePlugin + "-ready",
	"." + v1beta1.RoleDRA + "-ready",
}

// IsReadyLabel reports whether a node label is the ready label of a Module, of its version or of its plugin.
func IsReadyLabel(key string) bool {
	return slices.ContainsFunc(readySuffixes, func(suffix string) bool {
		_, ok := moduleOfKey(key, suffix)
		return ok
	})
}

// WithoutReadyLabels returns the part of a selector that does not depend on what is loaded at the moment.
func WithoutReadyLabels(selector map[string]v1beta1.LabelValue) map[string]v1beta1.LabelValue {
	selector = maps.Clone(selector)
	maps.DeleteFunc(selector, func(key string, _ v1beta1.LabelValue) bool { return IsReadyLabel(key) })
	return selector
}

func isOurLabel(key, _ string) bool {
	return IsReadyLabel(key) || key == v1beta1.RebootUnsafeLabel
}

func isOurAnnotation(key, value string) bool {
	if key == v1beta1.DeckhouseRebootAnnotation {
		return value == requester
	}
	_, announced := moduleOfKey(key, announcedSuffix)
	return announced || isUpdateAnnotation(key) || key == liftedAnnotation
}

// moduleOfKey parses a key of the form <LabelPrefix><namespace>.<name><suffix>.
// It splits at the first dot, because a name may have dots and a namespace may not.
func moduleOfKey(key, suffix string) (v1beta1.ModuleRef, bool) {
	key, hasPrefix := strings.CutPrefix(key, v1beta1.LabelPrefix)
	key, hasSuffix := strings.CutSuffix(key, suffix)
	namespace, name, hasDot := strings.Cut(key, ".")
	isVersionLabel := namespace == "version-module" // the user sets those
	return v1beta1.ModuleRef{Namespace: namespace, Name: name}, hasPrefix && hasSuffix && hasDot && !isVersionLabel
}

// Change sets or removes one label or annotation. A nil value means that the key is absent.
type Change struct {
	Key      string
	From, To *string
}

// LabelChanges returns how the Node's labels must change.
func (np *NodePlan) LabelChanges() []Change {
	return changes(np.Node.Labels, np.Labels, isOurLabel)
}

// AnnotationChanges returns how the Node's annotations must change.
func (np *NodePlan) AnnotationChanges() []Change {
	return changes(np.Node.Annotations, np.Annotations, isOurAnnotation)
}

// BecomingReady returns the Modules whose ready label the plan adds to the Node.
func (np *NodePlan) BecomingReady() []v1beta1.ModuleRef {
	var refs []v1beta1.ModuleRef
	for _, m := range np.planner.modules {
		if p := np.modulePlans[m.ref]; p.deserves(m.readyLabel) && !p.hasReadyLabel() {
			refs = append(refs, m.ref)
		}
	}
	return refs
}

// ChangesNode reports whether the Node must be written.
func (np *NodePlan) ChangesNode() bool {
	return len(np.LabelChanges()) > 0 || len(np.AnnotationChanges()) > 0 ||
		len(np.LiftTaints) > 0 || np.Cordoned != np.Node.Cordoned
}

// removesLabel includes the label for an unsafe reboot, so that a stale snapshot cannot declare a reboot safe.
func (np *NodePlan) removesLabel() bool {
	return slices.ContainsFunc(np.LabelChanges(), func(c Change) bool { return c.To == nil })
}

// changes returns how to get from current to desired. It removes only the keys that are ours.
func changes(current, desired map[string]string, isOurs func(key, value string) bool) []Change {
	var list []Change
	for key, value := range current {
		if _, stays := desired[key]; !stays && isOurs(key, value) {
			list = append(list, Change{Key: key, From: &value})
		}
	}
	for key, value := range desired {
		switch old, exists := current[key]; {
		case !exists:
			list = append(list, Change{Key: key, To: &value})
		case old != value:
			list = append(list, Change{Key: key, From: &old, To: &value})
		}
	}
	slices.SortFunc(list, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
	return list
}

package nodes

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// A hook remembers nothing between runs. So an annotation on the Node, written
// together with the ready label, records which load has had its event.
const announcedSuffix = ".announced"

// Event is an event to record on a Node or a Module.
type Event struct {
	// Modules has several if the same has happened to them at once.
	Modules               []v1beta1.ModuleRef
	Type, Reason, Message string
}

// IsReadyLabel reports whether a node label is one that the hooks keep.
func IsReadyLabel(key string) bool {
	return slices.ContainsFunc([]string{v1beta1.ReadySuffix, "." + v1beta1.RoleDevicePlugin + "-ready", "." + v1beta1.RoleDRA + "-ready"}, func(suffix string) bool {
		_, ok := markOwner(key, suffix)
		return ok
	})
}

// isOurAnnotation reports whether a node annotation is one that the hooks keep.
func isOurAnnotation(key string) bool {
	_, announced := markOwner(key, announcedSuffix)
	return announced || isTurnMark(key) || key == liftedAnnotation
}

// markOwner splits a key at its first dot: a name may hold dots, and a namespace cannot.
func markOwner(key, suffix string) (v1beta1.ModuleRef, bool) {
	key, hasPrefix := strings.CutPrefix(key, v1beta1.LabelPrefix)
	key, hasSuffix := strings.CutSuffix(key, suffix)
	namespace, name, hasDot := strings.Cut(key, ".")
	userSet := namespace == "version-module"
	return v1beta1.ModuleRef{Namespace: namespace, Name: name}, hasPrefix && hasSuffix && hasDot && !userSet
}

func announcementKey(ref v1beta1.ModuleRef) string {
	return v1beta1.LabelPrefix + ref.Namespace + "." + ref.Name + announcedSuffix
}

// bootMark stands for the node's boot in an annotation.
func (n *Node) bootMark() string {
	sum := sha256.Sum256([]byte(n.BootID + " " + n.Kernel))
	return fmt.Sprintf("%x", sum[:4])
}

// announce works out the annotations and the events that go with their change.
func (np *NodePlan) announce() {
	boot := np.Node.bootMark() + "-"
	loadID := func(m *v1beta1.NodeModuleStatus) string { return fmt.Sprint(boot, m.LastTransitionTime.Unix()) }

	for _, key := range slices.Sorted(maps.Keys(np.Node.Annotations)) {
		ref, ours := markOwner(key, announcedSuffix)
		announced := np.Node.Annotations[key]
		if !ours || !strings.HasPrefix(announced, boot) {
			continue // a reboot is not an unload
		}
		loaded := np.report.Find(ref)
		switch {
		case loaded != nil && loaded.Config.UnloadPolicy == v1beta1.UnloadNever && np.Spec.Find(ref) == nil:
			// It stays in the kernel, and is no longer followed.
		case loaded != nil && loaded.RepairedDrift != "" && loadID(loaded) != announced:
			// Whoever unloaded it, the event for that is ModuleDrifted.
		case loaded != nil && loadID(loaded) == announced, !np.report.thisBoot && np.Spec.Find(ref) != nil:
			np.Annotations[key] = announced
		case np.report.thisBoot:
			np.event(ref, corev1.EventTypeNormal, v1beta1.EventModuleUnloaded, "was unloaded from the kernel")
		}
	}
	for i := range np.report.Modules {
		m := &np.report.Modules[i]
		key := announcementKey(m.ModuleRef)
		if _, ready := np.Labels[m.ReadyLabel()]; ready && np.Annotations[key] != loadID(m) {
			np.Annotations[key] = loadID(m)
			if m.RepairedDrift != "" {
				np.event(m.ModuleRef, corev1.EventTypeWarning, v1beta1.EventModuleDrifted, "had drifted: "+m.RepairedDrift)
			}
			np.event(m.ModuleRef, corev1.EventTypeNormal, v1beta1.EventModuleLoaded, "was loaded into the kernel")
		}
	}
}

func (np *NodePlan) event(ref v1beta1.ModuleRef, eventType, reason, what string) {
	message := "Module " + ref.String() + " " + what
	if last := len(np.Events) - 1; last >= 0 && np.Events[last].Reason == reason {
		np.Events[last].Modules, np.Events[last].Message = append(np.Events[last].Modules, ref), np.Events[last].Message+"; "+message
	} else {
		np.Events = append(np.Events, Event{Modules: []v1beta1.ModuleRef{ref}, Type: eventType, Reason: reason, Message: message})
	}
}

// Change sets or removes one label or annotation. A nil value means absent.
type Change struct {
	Key      string
	From, To *string
}

// LabelChanges returns how the Node's labels must change.
func (np *NodePlan) LabelChanges() []Change {
	return changes(np.Node.Labels, np.Labels, IsReadyLabel)
}

// AnnotationChanges returns how the Node's annotations must change.
func (np *NodePlan) AnnotationChanges() []Change {
	return changes(np.Node.Annotations, np.Annotations, isOurAnnotation)
}

// ChangesNode reports whether the Node must be written.
func (np *NodePlan) ChangesNode() bool {
	return len(np.LabelChanges()) > 0 || len(np.AnnotationChanges()) > 0 || len(np.LiftTaints) > 0 || np.Cordoned != np.Node.Cordoned
}

func (np *NodePlan) removesLabel() bool {
	return slices.ContainsFunc(np.LabelChanges(), func(c Change) bool { return c.To == nil })
}

func changes(have, want map[string]string, ours func(string) bool) []Change {
	var list []Change
	for key, value := range have {
		if _, wanted := want[key]; !wanted && ours(key) {
			list = append(list, Change{Key: key, From: &value})
		}
	}
	for key, value := range want {
		switch old, ok := have[key]; {
		case !ok:
			list = append(list, Change{Key: key, To: &value})
		case old != value:
			list = append(list, Change{Key: key, From: &old, To: &value})
		}
	}
	slices.SortFunc(list, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
	return list
}

// WithoutReadyLabels returns what a selector asks of a node, whatever is loaded there at the moment.
func WithoutReadyLabels(selector map[string]v1beta1.LabelValue) map[string]v1beta1.LabelValue {
	selector = maps.Clone(selector)
	maps.DeleteFunc(selector, func(key string, _ v1beta1.LabelValue) bool { return IsReadyLabel(key) })
	return selector
}

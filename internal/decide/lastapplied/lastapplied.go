// Package lastapplied puts back the selector keys that kubectl apply drops.
//
// In a selector, a key without a value stands for the empty string. A client-side kubectl apply leaves such a key out
// of its request, which widens the selector. The key is then only in kubectl's last-applied annotation.
//
// The keys are restored once for each apply, so that a key which the user removes afterwards stays removed. The hooks
// record that they have done so inside kubectl's annotation. Every apply replaces that annotation, and so clears the
// record, even if the file has not changed.
package lastapplied

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// restoredAnnotation is the record. It is an annotation of the object in kubectl's annotation, and not of the stored
// object.
const restoredAnnotation = v1beta1.LabelPrefix + "nulls-restored"

// Restoration is what has to be written to a stored object after a kubectl apply whose selectors had nulls.
type Restoration struct {
	// Selectors are those that had lost keys, with the keys put back. Writing them makes a new generation.
	Selectors []Selector
	// Annotation is the new value of kubectl's annotation. It must be written together with the selectors.
	Annotation string
}

// Selector is the new value of one selector.
type Selector struct {
	// Path is a JSON pointer into the object.
	Path  string
	Value any
}

// ChangesSpec reports whether the stored spec lacks keys. r may be nil.
func (r *Restoration) ChangesSpec() bool {
	return r != nil && len(r.Selectors) > 0
}

// RestoreModule puts the dropped keys back into a Module's spec. It returns nil if nothing has to be written.
func RestoreModule(object *metav1.ObjectMeta, spec *v1beta1.ModuleSpec) *Restoration {
	return restore(object, func(r *restorer, written *moduleSpec) {
		r.moduleSpec("/spec", written, spec)
	})
}

// RestoreManagedClusterModule is like RestoreModule.
func RestoreManagedClusterModule(object *metav1.ObjectMeta, spec *hubapi.ManagedClusterModuleSpec) *Restoration {
	return restore(object, func(r *restorer, written *managedClusterModuleSpec) {
		r.selector("/spec/selector", written.Selector, &spec.Selector)
		r.moduleSpec("/spec/moduleSpec", &written.ModuleSpec, &spec.ModuleSpec)
	})
}

// RestorePolicy is like RestoreModule.
func RestorePolicy(object *metav1.ObjectMeta, spec *v1alpha1.KernelModulePolicySpec) *Restoration {
	return restore(object, func(r *restorer, written *policySpec) {
		r.selector("/spec/selector", written.Selector, &spec.Selector)
	})
}

func restore[Spec any](object *metav1.ObjectMeta, visit func(*restorer, *Spec)) *Restoration {
	annotation := []byte(object.Annotations[corev1.LastAppliedConfigAnnotation])
	var whole unstructured.Unstructured
	if whole.UnmarshalJSON(annotation) != nil || isRestored(&whole, object) {
		return nil
	}
	var applied struct {
		Spec Spec `json:"spec"`
	}
	if json.Unmarshal(annotation, &applied) != nil {
		return nil
	}
	r := &restorer{}
	visit(r, &applied.Spec)
	if !r.sawNull {
		return nil
	}
	return &Restoration{Selectors: r.changed, Annotation: markRestored(&whole, object)}
}

// isRestored ignores a record that the stored object has too. The user has applied that one, for example with
// kubectl apply edit-last-applied.
func isRestored(applied *unstructured.Unstructured, stored *metav1.ObjectMeta) bool {
	record := applied.GetAnnotations()[restoredAnnotation]
	return record != "" && record != stored.Annotations[restoredAnnotation]
}

func markRestored(applied *unstructured.Unstructured, stored *metav1.ObjectMeta) string {
	record := stored.Annotations[restoredAnnotation] + "yes" // it must differ from the stored object's
	applied.SetAnnotations(labels.Merge(applied.GetAnnotations(), labels.Set{restoredAnnotation: record}))
	data, _ := applied.MarshalJSON() // it cannot fail on what was decoded from JSON
	return string(data)
}

package accept

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

const (
	maxFaults        = 5
	maxMessageLength = 2000
)

// Verdict says whether a Module's latest spec is accepted.
type Verdict struct {
	Module *Module
	// Spec is nil if the spec is refused.
	Spec *v1beta1.ModuleSpec
	// Previous is the last spec that was recorded as accepted, or nil.
	Previous *v1beta1.ModuleSpec
	// AdmissionInputs is set with a refusal by the namespace's admission.
	AdmissionInputs string
	// Restore lists keys to put back into the stored selector. The generation that has them is the one to accept.
	Restore []string
	// Reason and Message go into the Accepted condition.
	Reason, Message string
}

// Refuse turns the verdict into a refusal.
func (v *Verdict) Refuse(reason, message string) {
	v.Spec, v.Reason, v.Message = nil, reason, statusmsg.Clip(message, maxMessageLength)
}

// InForce returns the spec that holds after this verdict, or nil.
func (v *Verdict) InForce() *v1beta1.ModuleSpec {
	return cmp.Or(v.Spec, v.Previous)
}

// Recorded returns the Accepted condition that the Module has for its latest generation, or nil.
func (v *Verdict) Recorded() *metav1.Condition {
	accepted := meta.FindStatusCondition(v.Module.Status.Conditions, v1beta1.ConditionAccepted)
	if accepted == nil || accepted.ObservedGeneration != v.Module.Generation {
		return nil
	}
	return accepted
}

// Condition returns the verdict as the Accepted condition.
func (v *Verdict) Condition() metav1.Condition {
	status := metav1.ConditionTrue
	if v.Reason == v1beta1.ReasonAdmissionUnavailable {
		status = metav1.ConditionUnknown
	} else if v.Spec == nil {
		status = metav1.ConditionFalse
	}
	return metav1.Condition{
		Type: v1beta1.ConditionAccepted, Status: status,
		Reason: v.Reason, Message: v.Message, ObservedGeneration: v.Module.Generation,
	}
}

// IsGateRefusal reports whether a reason of the Accepted condition is one that comes from asking the cluster.
func IsGateRefusal(reason string) bool {
	return reason == v1beta1.ReasonAdmissionRefused || reason == v1beta1.ReasonAdmissionUnavailable || reason == v1beta1.ReasonNameTaken
}

// Judge returns a verdict for each Module that is not being deleted, the oldest first.
// A cycle is blamed on the spec that would close it.
func Judge(modules []*Module, revisions []*appsv1.ControllerRevision) []*Verdict {
	modules = slices.DeleteFunc(slices.Clone(modules), func(m *Module) bool { return m.DeletionTimestamp != nil })
	slices.SortFunc(modules, func(a, b *Module) int { return nodeplan.ByAge(&a.ObjectMeta, &b.ObjectMeta) })
	inForce := map[v1beta1.ModuleRef]*v1beta1.ModuleSpec{}
	for _, m := range modules {
		inForce[m.Ref()] = m.acceptedSpec(revisions)
	}
	room := newRoom(modules, inForce, revisions)
	verdicts := make([]*Verdict, len(modules))
	for i, m := range modules {
		v := judge(m, inForce)
		if v.Spec != nil {
			// A spec that the gate keeps out must not keep others out.
			recorded := v.Recorded()
			if why, err := room.take(v, recorded != nil && IsGateRefusal(recorded.Reason)); err != nil {
				v.Refuse(why, err.Error())
			}
		}
		verdicts[i], inForce[m.Ref()] = v, v.InForce()
	}
	return verdicts
}

func judge(m *Module, inForce map[v1beta1.ModuleRef]*v1beta1.ModuleSpec) *Verdict {
	v := &Verdict{Module: m, Previous: inForce[m.Ref()]}
	spec, err := m.DecodeSpec()
	dropped := m.DroppedNulls()
	for _, key := range dropped {
		spec.Selector[key] = ""
	}
	if err != nil {
		v.Refuse(v1beta1.ReasonInvalidSpec, "spec: "+err.Error())
	} else if faults := append(validate.Existing(m.Ref(), spec), validate.Update(v.Previous, spec)...); len(faults) > 0 {
		v.Refuse(v1beta1.ReasonInvalidSpec, describe(faults))
	} else if faults := validate.Cycle(m.Ref(), spec, inForce); len(faults) > 0 {
		v.Refuse(v1beta1.ReasonDependencyCycle, describe(faults))
	} else {
		v.Spec, v.Reason, v.Message = spec, v1beta1.ReasonValid, strings.Join(validate.Warnings(spec), "; ")
		v.Restore = dropped
	}
	return v
}

func describe(faults field.ErrorList) string {
	messages := make([]string, len(faults))
	for i, fault := range faults {
		messages[i] = fault.Error()
	}
	return statusmsg.JoinFirst(messages, maxFaults, "; ")
}

package preflight

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Find returns a Module's result, or nil.
func Find(status *v1beta2.PreflightValidationStatus, ref v1beta1.ModuleRef) *v1beta2.ModuleResult {
	if i := slices.IndexFunc(status.Modules, func(r v1beta2.ModuleResult) bool { return r.Namespace == ref.Namespace && r.Name == ref.Name }); i >= 0 {
		return &status.Modules[i]
	}
	return nil
}

// Begin leaves a result for each of the Modules in inputs, and starts anew those whose inputs have changed.
func Begin(p *v1beta2.PreflightValidation, inputs map[v1beta1.ModuleRef]string, now time.Time) {
	var results []v1beta2.ModuleResult
	for _, ref := range slices.SortedFunc(maps.Keys(inputs), func(a, b v1beta1.ModuleRef) int { return strings.Compare(a.String(), b.String()) }) {
		result := Find(&p.Status, ref)
		if result == nil || result.Inputs != inputs[ref] {
			result = &v1beta2.ModuleResult{
				Namespace: ref.Namespace, Name: ref.Name, Inputs: inputs[ref], LastTransitionTime: metav1.NewTime(now),
				VerificationStatus: v1beta2.VerificationInProgress, VerificationStage: v1beta2.StageImage,
			}
		}
		results = append(results, *result)
	}
	p.Status.Modules = results
	summarize(p, now)
}

// Record puts a verdict into the result that Begin has made.
func Record(p *v1beta2.PreflightValidation, ref v1beta1.ModuleRef, verdict Verdict, now time.Time) {
	result := Find(&p.Status, ref)
	if result.VerificationStatus != verdict.Status {
		result.LastTransitionTime = metav1.NewTime(now)
	}
	result.VerificationStatus, result.StatusReason, result.Findings = verdict.Status, statusmsg.Clip(verdict.Reason, 1600), verdict.Findings
	if result.VerificationStage = v1beta2.StageDone; verdict.Status == v1beta2.VerificationInProgress {
		result.VerificationStage = v1beta2.StageImage
	}
	summarize(p, now)
}

func summarize(p *v1beta2.PreflightValidation, now time.Time) {
	byStatus := map[string][]string{}
	for _, result := range p.Status.Modules {
		byStatus[result.VerificationStatus] = append(byStatus[result.VerificationStatus], result.Namespace+"/"+result.Name)
	}
	verified := metav1.Condition{
		Type: v1beta2.ConditionVerified, Status: metav1.ConditionTrue, Reason: v1beta2.VerificationSuccess, ObservedGeneration: p.Generation, LastTransitionTime: metav1.NewTime(now),
		Message: fmt.Sprintf("%d of %d Modules have passed", len(byStatus[v1beta2.VerificationSuccess]), len(p.Status.Modules)),
	}
	if failed := byStatus[v1beta2.VerificationFailure]; len(failed) > 0 {
		verified.Status, verified.Reason, verified.Message = metav1.ConditionFalse, v1beta2.VerificationFailure, verified.Message+"; failed: "+statusmsg.JoinFirst(failed, 5, ", ")
	} else if len(byStatus[v1beta2.VerificationInProgress]) > 0 {
		verified.Status, verified.Reason = metav1.ConditionUnknown, v1beta2.VerificationInProgress
	}
	meta.SetStatusCondition(&p.Status.Conditions, verified)
}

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

const maxReasonLength = 1600

// Find returns a Module's item in a status, or nil.
func Find(status *v1beta2.PreflightValidationStatus, ref v1beta1.ModuleRef) *v1beta2.ModuleResult {
	for i := range status.Modules {
		if item := &status.Modules[i]; item.Namespace == ref.Namespace && item.Name == ref.Name {
			return item
		}
	}
	return nil
}

// Begin gives the status one item for each Module in inputs. If a Module's inputs have changed, its check starts over.
func Begin(p *v1beta2.PreflightValidation, inputs map[v1beta1.ModuleRef]string, now time.Time) {
	var items []v1beta2.ModuleResult
	byName := func(a, b v1beta1.ModuleRef) int { return strings.Compare(a.String(), b.String()) }
	for _, ref := range slices.SortedFunc(maps.Keys(inputs), byName) {
		item := Find(&p.Status, ref)
		if item == nil || item.Inputs != inputs[ref] {
			item = &v1beta2.ModuleResult{
				Namespace:          ref.Namespace,
				Name:               ref.Name,
				Inputs:             inputs[ref],
				LastTransitionTime: metav1.NewTime(now),
				VerificationStatus: v1beta2.VerificationInProgress,
				VerificationStage:  v1beta2.StageImage,
			}
		}
		items = append(items, *item)
	}
	p.Status.Modules = items
	setVerified(p, now)
}

// Record puts a result into the item that Begin has made for a Module.
func Record(p *v1beta2.PreflightValidation, ref v1beta1.ModuleRef, result Result, now time.Time) {
	item := Find(&p.Status, ref)
	if item.VerificationStatus != result.Status {
		item.LastTransitionTime = metav1.NewTime(now)
	}
	item.VerificationStatus = result.Status
	item.StatusReason = statusmsg.Clip(result.Reason, maxReasonLength)
	item.Findings = result.Findings
	item.VerificationStage = v1beta2.StageDone
	if result.Status == v1beta2.VerificationInProgress {
		item.VerificationStage = v1beta2.StageImage
	}
	setVerified(p, now)
}

// setVerified sums up the items in the condition Verified.
func setVerified(p *v1beta2.PreflightValidation, now time.Time) {
	byStatus := map[string][]string{}
	for _, item := range p.Status.Modules {
		byStatus[item.VerificationStatus] = append(byStatus[item.VerificationStatus], item.Namespace+"/"+item.Name)
	}
	passed, failed := byStatus[v1beta2.VerificationSuccess], byStatus[v1beta2.VerificationFailure]
	verified := metav1.Condition{
		Type:               v1beta2.ConditionVerified,
		Status:             metav1.ConditionTrue,
		Reason:             v1beta2.VerificationSuccess,
		Message:            fmt.Sprintf("%d of %d Modules have passed", len(passed), len(p.Status.Modules)),
		ObservedGeneration: p.Generation,
		LastTransitionTime: metav1.NewTime(now),
	}
	if len(failed) > 0 {
		verified.Status, verified.Reason = metav1.ConditionFalse, v1beta2.VerificationFailure
		verified.Message += "; failed: " + statusmsg.JoinFirst(failed, 5, ", ")
	} else if len(byStatus[v1beta2.VerificationInProgress]) > 0 {
		verified.Status, verified.Reason = metav1.ConditionUnknown, v1beta2.VerificationInProgress
	}
	meta.SetStatusCondition(&p.Status.Conditions, verified)
}

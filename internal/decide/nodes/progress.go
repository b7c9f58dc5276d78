package nodes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file gives the conditions Progressing and Degraded, and the events for their changes.

// passing are the reasons that go away by themselves.
var passing = []string{
	string(v1beta1.StepDraining), string(v1beta1.StepStopping), string(v1beta1.StepSwapping),
	v1beta1.ReasonWaitingForTurn, v1beta1.ReasonWaitingForWorker, v1beta1.ReasonWaitingForPlugin, v1beta1.ReasonWaitingForDependency,
	v1beta1.ReasonPluginNotReady, v1beta1.ReasonPluginOutdated,
	v1beta1.ReasonLoading, v1beta1.ReasonUnloading, v1beta1.ReasonStaged, v1beta1.ReasonDrifted, v1beta1.ReasonKernelChanged,
	v1beta1.ReasonCheckingImage, v1beta1.ReasonBuilding, v1beta1.ReasonSigning,
}

// ImageFailures are the states of an image that do not pass by themselves.
var ImageFailures = []string{
	v1beta1.ReasonBuildFailed, v1beta1.ReasonSignFailed, v1beta1.ReasonRegistryUnreachable, v1beta1.ReasonRegistryDenied, v1beta1.ReasonImageConflict,
}

func groupWith(groups []v1beta1.NodeGroup, reasons ...string) *v1beta1.NodeGroup {
	if i := slices.IndexFunc(groups, func(g v1beta1.NodeGroup) bool { return slices.Contains(reasons, g.Reason) }); i >= 0 {
		return &groups[i]
	}
	return nil
}

func progress(rollout *v1beta1.RolloutStatus, matching int32, notReady []v1beta1.NodeGroup, replacing bool) metav1.Condition {
	updated := fmt.Sprintf("%d of %d nodes are updated", rollout.UpdatedNumber, matching)
	moving := len(rollout.Places) > 0 || groupWith(notReady, passing...) != nil
	switch {
	case rollout.Halt != nil:
		return no(v1beta1.ReasonHalted, fmt.Sprintf("%s; node %s failed, so edit the Module, retry or undo", updated, rollout.Halt.Node))
	case len(rollout.Places) == 0 && groupWith(notReady, v1beta1.ReasonPaused) != nil:
		return no(v1beta1.ReasonPaused, updated)
	case moving && (replacing || len(rollout.Places) > 0):
		return yes(v1beta1.ReasonRollingOut, updated)
	case moving:
		return yes(v1beta1.ReasonLoading, updated)
	case len(notReady) > 0:
		return no(notReady[0].Reason, fmt.Sprintf("%s; %s: %s", updated, notReady[0].Nodes[0], notReady[0].Message))
	}
	return no(v1beta1.ReasonComplete, updated)
}

func degradation(rollout *v1beta1.RolloutStatus, notReady []v1beta1.NodeGroup) metav1.Condition {
	if halt := rollout.Halt; halt != nil {
		return yes(halt.Reason, halt.Node+": "+halt.Message)
	}
	if group := groupWith(notReady, slices.Concat(Failures, ImageFailures)...); group != nil {
		return yes(group.Reason, group.Nodes[0]+": "+group.Message)
	}
	return no(v1beta1.ReasonNoFailure, "")
}

// Events returns those that are due on a Module once its new status is written.
func Events(m *Module, status *v1beta1.ModuleStatus) []Event {
	var events []Event
	add := func(eventType, reason, message string) {
		events = append(events, Event{Modules: []v1beta1.ModuleRef{m.Ref()}, Type: eventType, Reason: reason, Message: message})
	}
	change := func(conditionType string) (before, after metav1.Condition) {
		if c := meta.FindStatusCondition(m.Status.Conditions, conditionType); c != nil {
			before = *c
		}
		if c := meta.FindStatusCondition(status.Conditions, conditionType); c != nil {
			after = *c
		}
		return before, after
	}
	wasDegraded, degraded := change(v1beta1.ConditionDegraded)
	switch before, after := change(v1beta1.ConditionProgressing); {
	case before.Reason == after.Reason:
	case after.Reason == v1beta1.ReasonRollingOut:
		add(corev1.EventTypeNormal, v1beta1.EventRolloutStarted, after.Message)
	case after.Reason == v1beta1.ReasonPaused:
		add(corev1.EventTypeNormal, v1beta1.EventRolloutPaused, after.Message)
	case after.Reason == v1beta1.ReasonHalted:
		add(corev1.EventTypeWarning, v1beta1.EventRolloutHalted, degraded.Message)
	case after.Reason == v1beta1.ReasonComplete && slices.Contains([]string{v1beta1.ReasonRollingOut, v1beta1.ReasonHalted, v1beta1.ReasonPaused}, before.Reason):
		add(corev1.EventTypeNormal, v1beta1.EventRolloutComplete, after.Message)
	}
	if was, is := wasDegraded.Status == metav1.ConditionTrue, degraded.Status == metav1.ConditionTrue; is && !was {
		add(corev1.EventTypeWarning, v1beta1.EventDegraded, degraded.Message)
	} else if was && !is {
		add(corev1.EventTypeNormal, v1beta1.EventRecovered, "no node reports a failure any longer")
	}
	return events
}

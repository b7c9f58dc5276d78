package nodes

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file works out a Module's conditions Ready, Progressing and Degraded.

// transientReasons are the reasons that go away without the user's help.
var transientReasons = []string{
	string(v1beta1.StepDraining), string(v1beta1.StepStopping), string(v1beta1.StepSwapping),
	v1beta1.ReasonWaitingForTurn, v1beta1.ReasonWaitingForWorker,
	v1beta1.ReasonWaitingForPlugin, v1beta1.ReasonWaitingForDependency,
	v1beta1.ReasonPluginNotReady, v1beta1.ReasonPluginOutdated,
	v1beta1.ReasonLoading, v1beta1.ReasonUnloading, v1beta1.ReasonStaged,
	v1beta1.ReasonDrifted, v1beta1.ReasonKernelChanged,
	v1beta1.ReasonCheckingImage, v1beta1.ReasonBuilding, v1beta1.ReasonSigning,
}

// Failures are the reasons with which a worker says that it cannot load a config.
var Failures = []string{
	v1beta1.ReasonImagePullFailed, v1beta1.ReasonModuleNotFound, v1beta1.ReasonIncompatibleModule,
	v1beta1.ReasonModuleConflict, v1beta1.ReasonForeignModule, v1beta1.ReasonInTreeModuleInUse,
	v1beta1.ReasonCrashedNode, v1beta1.ReasonHostError, v1beta1.ReasonLoadFailed, v1beta1.ReasonRolledBack,
}

// ImageFailures are the states of an image to build or sign that need the user's attention.
var ImageFailures = []string{
	v1beta1.ReasonBuildFailed, v1beta1.ReasonSignFailed, v1beta1.ReasonImageConflict,
	v1beta1.ReasonRegistryUnreachable, v1beta1.ReasonRegistryDenied,
}

func no(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

func yes(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// groupWith returns the first group that has one of the reasons, or nil.
func groupWith(groups []v1beta1.NodeGroup, reasons ...string) *v1beta1.NodeGroup {
	for i := range groups {
		if slices.Contains(reasons, groups[i].Reason) {
			return &groups[i]
		}
	}
	return nil
}

// firstNodeOf returns the name of a group's first node, and the group's message.
func firstNodeOf(group *v1beta1.NodeGroup) string {
	return group.Nodes[0] + ": " + group.Message
}

func readyCondition(
	m *Module, accepted *metav1.Condition, matching int32, notReady []v1beta1.NodeGroup,
) metav1.Condition {
	switch {
	case m.DeletionTimestamp != nil:
		return no(v1beta1.ReasonDeleting, "waiting for the nodes in status.notReady to unload the module")
	case accepted.Status != metav1.ConditionTrue:
		return no(accepted.Reason, accepted.Message)
	case m.Spec == nil:
		return no(v1beta1.ReasonRevisionNotRecorded, "the accepted spec cannot be read; the nodes keep what they have")
	case m.Spec.ModuleLoader == nil && m.Spec.DevicePlugin == nil && m.Spec.DRA == nil:
		return yes(v1beta1.ReasonNothingToLoad, "the Module has neither a moduleLoader nor a plugin")
	case matching == 0:
		return yes(v1beta1.ReasonNoMatchingNodes, "no node matches the selector and the tolerations")
	}
	ready := matching
	for _, group := range notReady {
		ready -= group.Count
	}
	summary := fmt.Sprintf("%d of %d nodes are ready", ready, matching)
	if len(notReady) == 0 {
		return yes(v1beta1.ReasonLoaded, summary)
	}
	return no(notReady[0].Reason, summary+"; "+firstNodeOf(&notReady[0]))
}

// progressingCondition is told whether any node is replacing a module or a plugin, as opposed to loading its first.
func progressingCondition(
	ref v1beta1.ModuleRef, rollout *v1beta1.RolloutStatus, matching int32, notReady []v1beta1.NodeGroup, replacing bool,
) metav1.Condition {
	summary := fmt.Sprintf("%d of %d nodes are updated", rollout.UpdatedNumber, matching)
	hasSlots := len(rollout.Places) > 0
	moving := hasSlots || groupWith(notReady, transientReasons...) != nil
	switch {
	case rollout.Halt != nil:
		return no(v1beta1.ReasonHalted, fmt.Sprintf("%s; node %s failed, so the rollout has stopped; %s",
			summary, rollout.Halt.Node, HowToEndHalt(ref)))
	case !hasSlots && groupWith(notReady, v1beta1.ReasonPaused) != nil:
		return no(v1beta1.ReasonPaused, summary)
	case moving && (replacing || hasSlots):
		return yes(v1beta1.ReasonRollingOut, summary)
	case moving:
		return yes(v1beta1.ReasonLoading, summary)
	case len(notReady) > 0:
		return no(notReady[0].Reason, summary+"; "+firstNodeOf(&notReady[0]))
	}
	return no(v1beta1.ReasonComplete, summary)
}

func degradedCondition(rollout *v1beta1.RolloutStatus, notReady []v1beta1.NodeGroup) metav1.Condition {
	if halt := rollout.Halt; halt != nil {
		return yes(halt.Reason, halt.Node+": "+halt.Message)
	}
	if group := groupWith(notReady, slices.Concat(Failures, ImageFailures)...); group != nil {
		return yes(group.Reason, firstNodeOf(group))
	}
	return no(v1beta1.ReasonNoFailure, "")
}

package nodes

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file works out a Module's conditions Ready, Progressing, Degraded and UnloadDelayed.

// transientReasons are the reasons that go away without the user's help.
var transientReasons = []string{
	string(v1beta1.StepDraining), string(v1beta1.StepReleasing), string(v1beta1.StepStopping),
	string(v1beta1.StepSwapping), string(v1beta1.StepStarting),
	string(v1beta1.StepRebootRequested), string(v1beta1.StepRebooting),
	v1beta1.ReasonWaitingForTurn, v1beta1.ReasonWaitingForTrial, v1beta1.ReasonWaitingForWorker,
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
	v1beta1.ReasonUnknownParameter,
}

// queueReasons only say that a node waits for other nodes. A condition names those other nodes instead.
var queueReasons = []string{v1beta1.ReasonWaitingForTurn, v1beta1.ReasonWaitingForTrial}

// routineReasons are parts of every load or update that say nothing about what it waits for.
var routineReasons = []string{
	v1beta1.ReasonLoading, v1beta1.ReasonUnloading, v1beta1.ReasonWaitingForWorker, v1beta1.ReasonWaitingForTrial,
	string(v1beta1.StepSwapping),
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

// summary is what the conditions need to know about a Module's nodes.
type summary struct {
	*module
	matching int32
	// all is what status.notReady shows.
	all nodesByCause
	// notReady has the matching nodes among them. unfinished also has those that still have to unload.
	// In both, the groups of nodes that only wait for others come last.
	notReady, unfinished []v1beta1.NodeGroup
	// leaving counts the nodes that should not have the module and have not started to unload it.
	// delayed counts those of them that wait for unloadDelay, and unloading those that have started.
	leaving, delayed, unloading int32
	// replacing is true if a node is replacing a module or a plugin, as opposed to loading its first.
	replacing bool
}

func summarize(m *module, plans []*modulePlan, matching int32) *summary {
	s := &summary{module: m, matching: matching, all: nodesByCause{}}
	notReady, unfinished := nodesByCause{}, nodesByCause{}
	for _, p := range plans {
		why := p.cause()
		s.all.add(cmp.Or(why, p.notice, p.loadAtBootNotice()), p.Node.Name)
		unfinished.add(why, p.Node.Name)
		if p.matching {
			notReady.add(why, p.Node.Name)
		}
		s.leaving += count(p.isLeaving() || p.isPluginLeaving())
		s.unloading += count(p.unloading != nil)
		s.delayed += count(why.reason == v1beta1.ReasonUnloadDelayed)
		s.replacing = s.replacing || p.isBeingReplaced()
	}
	s.notReady, s.unfinished = queuedLast(notReady.groups()), queuedLast(unfinished.groups())
	return s
}

func queuedLast(groups []v1beta1.NodeGroup) []v1beta1.NodeGroup {
	isQueued := func(group v1beta1.NodeGroup) int32 { return count(slices.Contains(queueReasons, group.Reason)) }
	slices.SortStableFunc(groups, func(a, b v1beta1.NodeGroup) int { return cmp.Compare(isQueued(a), isQueued(b)) })
	return groups
}

// withFirstCause adds to a message the first node of the first group, if there is one.
func withFirstCause(message string, groups []v1beta1.NodeGroup) string {
	if len(groups) == 0 {
		return message
	}
	return message + "; " + firstNodeOf(&groups[0])
}

func (s *summary) ready(accepted *metav1.Condition) metav1.Condition {
	switch {
	case s.DeletionTimestamp != nil:
		return no(v1beta1.ReasonDeleting,
			withFirstCause("waiting for the nodes in status.notReady to unload the module", s.unfinished))
	case accepted.Status != metav1.ConditionTrue:
		return no(accepted.Reason, accepted.Message)
	case s.Spec == nil:
		return no(v1beta1.ReasonRevisionNotRecorded, "the accepted spec cannot be read; the nodes keep what they have")
	case s.matching == 0 && s.leaving > 0:
		message := fmt.Sprintf("no node matches, and %d nodes are about to lose the module", s.leaving)
		return no(s.unfinished[0].Reason, withFirstCause(message, s.unfinished))
	case len(s.notReady) > 0:
		return s.whyNotReady()
	}
	ready := s.whyReady()
	if tainted := len(s.all[v1beta1.ReasonUntoleratedTaint]); tainted > 0 {
		ready.Message += fmt.Sprintf("; taints keep the Module off %d of the selected nodes", tainted)
	}
	return ready
}

// whyNotReady gives the reason of the most nodes, unless that would hide a halt.
func (s *summary) whyNotReady() metav1.Condition {
	group := &s.notReady[0]
	if halt := s.recorded.Halt; halt != nil && group.Reason != v1beta1.ReasonHalted {
		group = cmp.Or(groupWith(s.notReady, halt.Reason, v1beta1.ReasonHalted), group)
	}
	return no(group.Reason, s.readyNodes()+" and up to date; "+firstNodeOf(group))
}

// whyReady is for a Module that every matching node has.
func (s *summary) whyReady() metav1.Condition {
	switch {
	case !s.hasLoader() && !s.hasPlugin():
		return yes(v1beta1.ReasonNothingToLoad, "the Module has neither a moduleLoader nor a plugin")
	case s.matching == 0:
		return yes(v1beta1.ReasonNoMatchingNodes, "no node matches the selector and the tolerations")
	case s.delayed > 0:
		return yes(v1beta1.ReasonUnloadDelayed,
			fmt.Sprintf("%s; %d other nodes are about to lose the module", s.readyNodes(), s.leaving))
	}
	return yes(v1beta1.ReasonLoaded, s.readyNodes())
}

func (s *summary) readyNodes() string {
	ready := s.matching
	for _, group := range s.notReady {
		ready -= group.Count
	}
	return fmt.Sprintf("%d of %d nodes are ready", ready, s.matching)
}

func (s *summary) progressing() metav1.Condition {
	rollout := s.recorded
	progress := fmt.Sprintf("%d of %d nodes are updated", rollout.UpdatedNumber, s.matching)
	if left := s.leaving + s.unloading; left > 0 {
		progress += fmt.Sprintf(", and %d have yet to unload the module", left)
	}
	hasSlots := len(rollout.Places) > 0
	pause := groupWith(s.unfinished, v1beta1.ReasonPaused)
	switch {
	case rollout.Halt != nil:
		return no(v1beta1.ReasonHalted, fmt.Sprintf("%s; node %s failed, so the rollout has stopped; %s",
			progress, rollout.Halt.Node, HowToEndHalt(s.ref)))
	case !hasSlots && pause != nil:
		return no(v1beta1.ReasonPaused, progress+"; "+pause.Message)
	case hasSlots || groupWith(s.unfinished, transientReasons...) != nil:
		// If the nodes wait for something, the message says what.
		waits := slices.DeleteFunc(slices.Clone(s.unfinished), func(group v1beta1.NodeGroup) bool {
			return slices.Contains(routineReasons, group.Reason)
		})
		return yes(s.activity(), withFirstCause(progress, waits))
	case len(s.unfinished) > 0:
		return no(s.unfinished[0].Reason, withFirstCause(progress, s.unfinished))
	}
	return no(v1beta1.ReasonComplete, progress)
}

// activity returns the reason why Progressing is true.
func (s *summary) activity() string {
	switch isOnlyUnloading := len(s.notReady) == 0 && s.recorded.UpdatedNumber == s.matching; {
	case s.replacing:
		return v1beta1.ReasonRollingOut
	case isOnlyUnloading && s.wasProgressing() != v1beta1.ReasonRollingOut:
		return v1beta1.ReasonUnloading
	case len(s.recorded.Places) > 0:
		return v1beta1.ReasonRollingOut
	}
	return v1beta1.ReasonLoading
}

// wasProgressing returns the reason that Progressing has had so far. The last slot of a rollout is freed a moment
// after its node is updated, and that moment still belongs to the rollout.
func (s *summary) wasProgressing() string {
	return condition(&s.Status, v1beta1.ConditionProgressing).Reason
}

func (s *summary) degraded() metav1.Condition {
	if halt := s.recorded.Halt; halt != nil {
		return yes(halt.Reason, halt.Node+": "+halt.Message)
	}
	if group := groupWith(s.notReady, slices.Concat(Failures, ImageFailures)...); group != nil {
		return yes(group.Reason, firstNodeOf(group))
	}
	if group := groupWith(s.unfinished, v1beta1.ReasonTimedOut, v1beta1.ReasonDependantFailed); group != nil {
		return yes(group.Reason, firstNodeOf(group))
	}
	return no(v1beta1.ReasonNoFailure, "")
}

func (s *summary) unloadDelayed() *metav1.Condition {
	if s.delayed == 0 {
		return nil
	}
	message := fmt.Sprintf("%d nodes no longer match, and are about to lose the module; "+
		"if that is a mistake, correct the selector, the labels or the taints, and they keep it", s.delayed)
	if group := groupWith(s.unfinished, v1beta1.ReasonUnloadDelayed); group != nil {
		message += "; " + firstNodeOf(group)
	}
	return new(yes(v1beta1.ReasonUnloadDelayed, message))
}

package nodes

import (
	"cmp"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// This file says why a node is not as a Module asks. The Module's status and the command line both use it.

// answerTimeout is how long a deletion waits for a worker that has reported no load.
// Such a worker may be in the middle of a load, or may not be running at all.
const answerTimeout = 30 * time.Second

// cause says why a node is not as a Module asks. The zero value means that nothing is wrong.
type cause struct {
	reason, message string
}

// rolloutCommand returns a whole command for a Module, so that the reader of a message can paste it.
func rolloutCommand(verb string, ref v1beta1.ModuleRef) string {
	return "kubectl kmod rollout " + verb + " " + ref.Name + " -n " + ref.Namespace
}

// HowToEndHalt says what the user can do about a Module's halted rollout.
func HowToEndHalt(ref v1beta1.ModuleRef) string {
	return "correct the Module, or run " + rolloutCommand("undo", ref) + ", or " + rolloutCommand("retry", ref)
}

// HowToResume says how the user can continue a Module's paused rollout.
func HowToResume(ref v1beta1.ModuleRef) string {
	return "to go on, run " + rolloutCommand("resume", ref)
}

func (p *modulePlan) paused() cause {
	return cause{v1beta1.ReasonPaused, "the rollout is paused; " + HowToResume(p.module.ref)}
}

func (p *modulePlan) cause() cause {
	switch {
	case p.reason != "":
		return cause{p.reason, p.message}
	case p.waitsForPlugin:
		return p.waitingForEndOf(p.blockingPod())
	case p.entry != nil && p.action != unload:
		return cmp.Or(p.whyUpdating(), p.whyOutdated(), p.whyNotLoaded(), p.whyNoPlugin())
	case p.moduleRemains():
		return p.workersCause(p.report.pendingFor(p.module.ref), "unload")
	}
	return p.whyNoPlugin()
}

// whyUpdating names the step of the node's update.
func (p *modulePlan) whyUpdating() cause {
	var waitsFor string
	if p.waitsForPods != "" {
		waitsFor = "; these pods are left: " + p.waitsForPods
	}
	switch step := p.entry.Step(); {
	case p.Node.Down:
	case step == v1beta1.StepDraining:
		return cause{string(step), "the node is being drained" + waitsFor}
	case step == v1beta1.StepStopping:
		return cause{string(step), "the pods that select on the ready label are being stopped" + waitsFor}
	case step == v1beta1.StepSwapping && p.reportedReason(&p.entry.Config) != v1beta1.ReasonUnloadFailed:
		return cause{string(step), "the worker is replacing the module"}
	}
	return cause{}
}

// whyOutdated says why a node whose module works does not run the latest spec.
func (p *modulePlan) whyOutdated() cause {
	staged := p.entry.Next != nil && p.isStaged(p.entry.Next)
	switch {
	case p.loaded == nil:
	case p.Node.Down && p.entry.Next != nil:
		return cause{v1beta1.ReasonNodeNotReady, "the node is not ready, and gets the new module when it returns"}
	case staged && p.module.rollout.Paused:
		return p.paused()
	case staged && p.isHalted():
		return cause{v1beta1.ReasonHalted, "the rollout is halted by the failure on node " + p.module.halt.Node}
	case staged:
		return cause{v1beta1.ReasonWaitingForTurn,
			"the new module is staged, and the node waits until maxUnavailable allows its update"}
	case p.waitsForReboot():
		why := cmp.Or(p.entry.Held, p.whyOnlyAtBoot(), "the module could not be replaced")
		return cause{v1beta1.ReasonRebootRequired,
			why + "; the new module is on the node, and is loaded at its next boot"}
	}
	return cause{}
}

func (p *modulePlan) waitsForReboot() bool {
	if p.entry.Next != nil || loadsSame(&p.loaded.Config, &p.entry.Config) {
		return false
	}
	return p.reportedReason(&p.entry.Config) == v1beta1.ReasonRebootRequired
}

// whyNotLoaded says why the node does not have the newest config of its entry in its kernel.
func (p *modulePlan) whyNotLoaded() cause {
	newest := cmp.Or(p.entry.Next, &p.entry.Config)
	pending := p.pending(newest)
	if pending != nil && pending.Reason == v1beta1.ReasonRolledBack && p.entry.Next != nil {
		pending = nil // that report is from before a retry
	}
	if pending != nil {
		return p.workersCause(pending, "load")
	}
	if p.isAvailable() && loadsSame(&p.loaded.Config, newest) {
		return cause{}
	}
	if missing := p.missingDependency(); missing != nil {
		return cause{v1beta1.ReasonWaitingForDependency, "Module " + missing.ref.String() + " is not ready"}
	}
	return p.workersCause(nil, "load")
}

// workersCause returns what the worker reports about a load or an unload. pending is nil if it reports nothing.
func (p *modulePlan) workersCause(pending *v1beta1.PendingModule, work string) cause {
	switch {
	case p.Node.Down && (pending == nil || !p.report.current):
		return cause{v1beta1.ReasonNodeNotReady, "the node is not ready, and its worker has not reported the " + work}
	case pending != nil:
		return cause{pending.Reason, pending.Message}
	}
	return cause{v1beta1.ReasonWaitingForWorker,
		"the node's worker has not reported the " + work + "; if this lasts, look at its pod"}
}

// moduleRemains reports whether the kernel module, or any trace of it, may still be on the node.
func (p *modulePlan) moduleRemains() bool {
	_, announced := p.Node.Annotations[announcementKey(p.module.ref)]
	unloadDue := p.loaded != nil && p.loaded.Config.UnloadPolicy != v1beta1.UnloadNever
	isPending := p.report.pendingFor(p.module.ref) != nil
	return p.stored != nil || p.hasReadyLabel() || unloadDue || announced || isPending || p.deletionAwaitsAnswer()
}

// deletionAwaitsAnswer reports whether the Module was just deleted, and the worker may still be loading it.
func (p *modulePlan) deletionAwaitsAnswer() bool {
	m := p.module
	if m.DeletionTimestamp == nil || !p.planner.now.Before(m.DeletionTimestamp.Add(answerTimeout)) {
		return false
	}
	unanswered := p.NMC != nil && !p.report.current && !p.Node.Down
	return unanswered && m.hasLoader() && mapping.Selects(m.selector, p.Node.Labels)
}

// BlocksDeletion reports whether a deleted Module has to keep its finalizer because of this node.
func (np *NodePlan) BlocksDeletion(ref v1beta1.ModuleRef) bool {
	p := np.modulePlans[ref]
	return p != nil && (p.moduleRemains() || p.pluginRemains())
}

// Obstacle says why a node that a Module selects does not get its latest spec, or returns "".
func (np *NodePlan) Obstacle(ref v1beta1.ModuleRef) string {
	switch p := np.modulePlans[ref]; {
	case p == nil:
	case p.reason != "":
		return p.reason + ": " + p.message
	case p.notice.reason == v1beta1.ReasonUntoleratedTaint:
		return p.notice.reason + ": " + p.notice.message
	}
	return ""
}

// ModuleState is the state of one Module on one node. The command line prints it as JSON.
type ModuleState struct {
	// Matching is false if the Module is not meant for the node.
	Matching bool `json:"matching"`
	// Available means that the node has the ready label. If the Module has no loader, that is the plugin's label.
	Available bool `json:"available"`
	// Updated means that the node runs the latest module and the latest plugin.
	Updated bool `json:"updated"`
	// Reason and Message say why the node is not as the Module asks, or why it does not match.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Loaded is what the kernel holds, and Desired is what it should hold in the end. Either may be nil.
	Loaded  *v1beta1.NodeModuleStatus `json:"loaded,omitempty"`
	Desired *v1beta1.ModuleConfig     `json:"wanted,omitempty"`
	// AtBoot means that a loaded module is replaced only at the node's next boot.
	AtBoot bool `json:"atBoot,omitempty"`
}

// StateOf returns the state of one of the Planner's Modules on the node.
func (np *NodePlan) StateOf(ref v1beta1.ModuleRef) ModuleState {
	p := np.modulePlans[ref]
	if p == nil {
		return ModuleState{Message: "the Module is gone"}
	}
	why := cmp.Or(p.cause(), p.notice)
	state := ModuleState{
		Matching:  p.matching,
		Available: p.isAvailable() || !p.module.mayHaveLoader() && p.isPluginAvailable(),
		Updated:   p.isUpdated(),
		Reason:    why.reason,
		Message:   cmp.Or(why.message, p.message),
		Loaded:    p.loaded,
		AtBoot:    p.whyOnlyAtBoot() != "",
	}
	if p.action == load {
		state.Desired = &p.latest
	} else if p.action == keep && p.entry != nil {
		state.Desired = &p.entry.Config
	}
	return state
}

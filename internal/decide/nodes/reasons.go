package nodes

import (
	"cmp"
	"fmt"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file says why a node is not as a Module asks. The Module's status and the command line both use it.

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

func paused(m *module) cause {
	return cause{v1beta1.ReasonPaused, "the rollout is paused; " + HowToResume(m.ref)}
}

func (p *modulePlan) cause() cause {
	return p.withDenial(p.nearestCause())
}

func (p *modulePlan) nearestCause() cause {
	switch {
	case p.isLeaving(), p.isPluginLeaving():
		return p.whyLeaving()
	case p.unloading != nil:
		return cmp.Or(p.whyTimedOut(), p.whyUnloading())
	case p.reason != "":
		return cause{p.reason, p.message}
	case p.hasLostEntry():
		return p.workersCause(nil, "loaded modules")
	case p.unproved != nil:
		return p.whyNoTrial()
	case p.entry != nil:
		return cmp.Or(p.whyTimedOut(), p.whyRebooting(), p.whyUpdating(),
			p.withRebootWait(cmp.Or(p.whyOutdated(), p.whyNotLoaded())),
			p.whyNoPlugin(), p.whyStarting(), p.waitingForVersionLabel())
	case p.moduleRemains():
		return p.whyUnloading()
	}
	return p.whyNoPlugin()
}

func (p *modulePlan) whyPaused() cause {
	switch m := p.pausedBy(); m {
	case nil:
		return cause{}
	case p.module:
		return paused(m)
	default:
		return cause{v1beta1.ReasonPaused,
			"the rollout of the dependent Module " + m.ref.String() + " is paused; " + HowToResume(m.ref)}
	}
}

func (p *modulePlan) waitingForSlot(message string) cause {
	if p.isInOthersHands() {
		return cause{v1beta1.ReasonWaitingForTurn, p.Node.TakenOutBy + " has taken the node out of service, " +
			"so its drain waits until it is back"}
	}
	if full := p.module.recorded.WaitingFor; full != "" {
		message += "; " + full
	}
	return cause{v1beta1.ReasonWaitingForTurn, message}
}

// whyTimedOut reports a worker that has been at work in the kernel for too long. The node keeps its slot,
// because the same may happen to the next one.
func (p *modulePlan) whyTimedOut() cause {
	turn := p.storedTurn()
	isInKernel := turn != nil && (turn.Step == v1beta1.StepSwapping || turn.Step == v1beta1.StepUnloading)
	if !isInKernel || p.Node.Down || !p.hasTimedOut() || p.failedUnload() != nil {
		return cause{}
	}
	last := "nothing"
	if pending := p.report.pendingFor(p.module.ref); pending != nil {
		last = pending.Reason
	}
	return cause{v1beta1.ReasonTimedOut, fmt.Sprintf("the step %s has taken more than %s, and the worker reports %s; "+
		"look at its pod and at the kernel's log; if the kernel hangs, reboot the node",
		turn.Step, p.module.rollout.NodeTimeout.Duration, last)}
}

// whyUpdating names the step of the node's update.
func (p *modulePlan) whyUpdating() cause {
	left := func(what string) string {
		if p.waitsFor == "" {
			return ""
		}
		return "; these " + what + " are left: " + p.waitsFor
	}
	switch step := p.entry.Step(); {
	case p.isSkipped():
	case step == v1beta1.StepDraining:
		return cause{string(step), "the node is being drained" + left("pods")}
	case step == v1beta1.StepReleasing && p.Node.workloadsErr != nil:
		return cause{string(step), "the DRA driver's claims cannot be read: " + p.Node.workloadsErr.Error()}
	case step == v1beta1.StepReleasing:
		return cause{string(step), "the DRA driver stays until its ResourceClaims are released" + left("claims")}
	case step == v1beta1.StepStopping:
		return cause{string(step), "the pods that select on the ready label are being stopped" + left("pods")}
	case step == v1beta1.StepSwapping && p.reportedReason(&p.entry.Config) != v1beta1.ReasonUnloadFailed:
		return cause{string(step), "the worker is replacing the module"}
	}
	return cause{}
}

// whyStarting names the dependant that keeps the node's update from ending.
func (p *modulePlan) whyStarting() cause {
	if p.stored.Step() != v1beta1.StepStarting || p.entry.Step() != v1beta1.StepStarting {
		return cause{}
	}
	dependant := p.absentDependant()
	if dependant == nil {
		return cause{}
	}
	why := cmp.Or(p.modulePlans[dependant.ref].whyNoPlugin(), cause{string(v1beta1.StepStarting), "it is not ready"})
	why.message = "the update waits for the dependent Module " + dependant.ref.String() + ": " + why.message
	return why
}

// whyOutdated says why a node whose module works does not run the latest spec.
func (p *modulePlan) whyOutdated() cause {
	staged := p.entry.Next != nil && p.isStaged(p.entry.Next)
	switch failure := p.recordedFailure(); {
	case failure != nil:
		return *failure
	case p.loaded == nil:
	case p.Node.Down && p.entry.Next != nil:
		return cause{v1beta1.ReasonNodeNotReady, "the node is not ready, and gets the new module when it returns"}
	case staged && p.pausedBy() != nil:
		return p.whyPaused()
	case staged && len(p.entry.Failed) > 0 && p.entry.Failed[0].Reason == v1beta1.ReasonHalted:
		return cause{v1beta1.ReasonHalted, p.entry.Failed[0].Message}
	case staged && p.isHalted():
		return cause{v1beta1.ReasonHalted, "the rollout is halted by the failure on node " + p.module.halt.Node}
	case staged:
		return p.waitingForSlot("the new module is staged, and the node waits until maxUnavailable allows its update")
	case p.waitsForReboot():
		return cause{v1beta1.ReasonRebootRequired, p.whyAtNextBoot()}
	}
	return cause{}
}

func (p *modulePlan) whyAtNextBoot() string {
	const atNextBoot = "; the new module is on the node, and is loaded at its next boot"
	if p.entry.Held != "" && p.whyOnlyAtBoot() == "" {
		return p.entry.Held + atNextBoot + "; if the cause goes away earlier, the update starts again"
	}
	return cmp.Or(p.entry.Held, p.whyOnlyAtBoot(), "the module could not be replaced") + atNextBoot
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
		return p.withUncheckedImage(cause{pending.Reason, pending.Message})
	}
	return cause{v1beta1.ReasonWaitingForWorker,
		"the node's worker has not reported the " + work + "; if this lasts, look at its pod"}
}

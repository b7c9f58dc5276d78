package nodes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// This file takes a node through an update that is a reboot, if the Module has rollout.requestReboot. Its steps are:
//
//  1. RebootRequested: the Node has Deckhouse's annotation, and the worker writes kured's file. The step lasts until
//     one of those programs takes the node down, which may be days later. Until then, it can be called off.
//  2. Rebooting: the node comes back, and the worker reports the new module.
//  3. Starting, as in any other update.
//
// The node holds a slot throughout, in the budget of every Module that it has.

const (
	// requestedAnnotation records the boot for which Deckhouse's annotation has been set. Deckhouse removes its own
	// before it reboots the node, and setting it again would cause a second reboot.
	requestedAnnotation = v1beta1.LabelPrefix + "reboot-requested"
	// requester is the value that tells the hooks' request from an administrator's.
	requester = "kernel-modules"
)

func isRebootStep(step v1beta1.TurnStep) bool {
	return step == v1beta1.StepRebootRequested || step == v1beta1.StepRebooting
}

// needsReboot reports whether the node should ask for a reboot.
func (p *modulePlan) needsReboot() bool {
	isRequired := p.module.rollout.RequestReboot && p.reportedReason(&p.latest) == v1beta1.ReasonRebootRequired
	return isRequired && p.report.current && p.mayRequestReboot() && p.entryNamesLatest()
}

func (p *modulePlan) mayRequestReboot() bool {
	return p.module.rollout.RequestReboot && p.action == load && p.entry != nil && p.whyNoRequest() == ""
}

// whyNoRequest completes the words "no reboot is requested while", or returns "".
// A halt applies even to a node that follows a version label, because nobody is watching that node.
func (p *modulePlan) whyNoRequest() string {
	switch {
	case p.module.halt != nil:
		return "the rollout is halted"
	case p.pausedBy() != nil:
		return p.whyPaused().message
	case p.isRebootUnsafe():
		return "it is unsafe; run kubectl kmod reboot-check"
	case !p.isLatestPrepared():
		return "the new module is not ready for kernel " + p.NewestKernel() + ", which the node would boot"
	}
	// A request may wait for days, and must not use up another Module's budget meanwhile.
	for _, m := range p.othersOnNode() {
		onlyReboots := m.rollout.RequestReboot && m.DeletionTimestamp == nil
		if m.recorded.WaitingFor != "" && !onlyReboots {
			return "Module " + m.ref.String() + " has nodes that wait for their update"
		}
	}
	return ""
}

// isLatestPrepared reports whether the node has the latest revision's image for the kernel that it would boot.
func (p *modulePlan) isLatestPrepared() bool {
	if len(p.report.NextBoot.NewerKernels) == 0 {
		return true
	}
	latest := p.latestProspect(p.NewestKernel())
	if latest.config == nil {
		return false
	}
	image := p.report.NextBoot.FindImage(p.module.ref, latest.config.Config.Fingerprint())
	return image != nil && image.Reason == v1beta1.ReasonStaged
}

// othersOnNode returns the other Modules that have an entry on the node.
func (p *modulePlan) othersOnNode() []*module {
	return slices.DeleteFunc(slices.Clone(p.planner.modules), func(m *module) bool {
		return m == p.module || p.NMC == nil || p.NMC.Spec.Find(m.ref) == nil
	})
}

// entryNamesLatest reports whether a reboot would get the node any nearer to the latest config. That is so if the
// node would boot into it. It is so too if an in-tree module keeps the worker from even staging it.
func (p *modulePlan) entryNamesLatest() bool {
	if p.stores(&p.latest) {
		return loadsSame(&p.entry.Config, &p.latest)
	}
	return p.stored != nil && p.stored.Next != nil && loadsSame(p.stored.Next, &p.latest)
}

func (p *modulePlan) rebootRequest() v1beta1.RebootRequest {
	// A config would not do as the attempt, because the node may come back on another kernel.
	return v1beta1.RebootRequest{BootID: p.Node.BootID, Attempt: mapping.Hash(p.module.attempt(), p.version)}
}

// hasRebooted reports whether the boot has ended for which the stored update has asked for a reboot.
func (p *modulePlan) hasRebooted() bool {
	return p.stored.Turn.Reboot.BootID != p.Node.BootID
}

// isRequestOutdated reports whether the Module has been edited or retried since the reboot was requested.
func (p *modulePlan) isRequestOutdated() bool {
	return p.action != load || p.stored.Turn.Reboot.Attempt != p.rebootRequest().Attempt
}

// nextRebootStep is nextStep for the steps of a reboot.
func (p *modulePlan) nextRebootStep() v1beta1.TurnStep {
	switch {
	case p.stored.Step() == v1beta1.StepRebootRequested && (p.Node.Down || p.hasRebooted()):
		return v1beta1.StepRebooting
	case p.Node.Down:
		if p.isRebootOverdue() && (p.module.halt != nil || p.isRequestOutdated()) {
			return ""
		}
		return v1beta1.StepRebooting
	case p.hasRebooted():
		return p.afterReboot()
	case p.Node.TakenOutBy == "" && p.shouldWithdrawRequest():
		return ""
	}
	return v1beta1.StepRebootRequested
}

func (p *modulePlan) shouldWithdrawRequest() bool {
	if !p.mayRequestReboot() || p.isRequestOutdated() || !p.entryNamesLatest() {
		return true
	}
	// A worker that has restarted reports Loading while it checks the image again.
	reason := p.reportedReason(&p.latest)
	return p.report.current && reason != v1beta1.ReasonRebootRequired && reason != v1beta1.ReasonLoading
}

// afterReboot keeps a node that has failed in its step until the rollout has halted. No halt covers a node that is on
// an older version, so it stays there until an edit or a retry. Either way, it is not rebooted again and again.
func (p *modulePlan) afterReboot() v1beta1.TurnStep {
	switch failure := p.rebootFailure(); {
	case !p.report.thisBoot && !p.isRebootOverdue():
		return v1beta1.StepRebooting
	case p.isRequestOutdated(), p.isRefusedAsDenied(p.module), failure != nil && p.module.halt != nil:
		return v1beta1.StepStarting
	case failure == nil && p.hasRebootWorked():
		return v1beta1.StepStarting
	}
	return v1beta1.StepRebooting
}

// hasRebootWorked is also true if the latest config can now be staged, and so rolls out as any other does.
func (p *modulePlan) hasRebootWorked() bool {
	return p.runsLatest() && p.unloadedDependant() == nil || p.loaded != nil && p.isStaged(&p.latest)
}

// rebootFailure says why the requested reboot has not brought the latest config, or returns nil.
func (p *modulePlan) rebootFailure() *cause {
	if p.stored.Step() != v1beta1.StepRebooting || p.isRequestOutdated() {
		return nil
	}
	if failure := p.failureAfterReboot(); failure != nil {
		return failure
	}
	switch timeout := p.module.rebootTimeout(); {
	case !p.isRebootOverdue():
		return nil
	case p.Node.Down:
		return &cause{v1beta1.ReasonNodesLost, fmt.Sprintf("the node went down for its reboot, and has not returned "+
			"within %s; if your nodes take longer to boot, raise rollout.nodeTimeout", timeout)}
	case p.hasRebooted() && !p.hasRebootWorked():
		return &cause{v1beta1.ReasonTimedOut, fmt.Sprintf("the node has rebooted, and has not got all its modules "+
			"back within %s; run kubectl kmod node %s", timeout, p.Node.Name)}
	}
	return nil
}

func (p *modulePlan) failureAfterReboot() *cause {
	if !p.hasRebooted() || !p.report.thisBoot {
		return nil
	}
	if failure := p.failedDependant(); failure != nil && p.runsLatest() {
		return &cause{v1beta1.ReasonDependantFailed,
			"Module " + failure.String() + " does not load after the reboot: " + failure.Message}
	}
	if failure := findFailure(p.stored.Failed, &p.latest); failure != nil && !p.runsLatest() {
		return cmp.Or(p.recordedFailure(), &cause{failure.Reason, failure.Message})
	}
	switch pending := p.pending(&p.latest); {
	case pending == nil:
	case pending.Reason == v1beta1.ReasonRebootRequired:
		return &cause{pending.Reason, "the node has rebooted, and that has not helped: " + pending.Message}
	case slices.Contains(Failures, pending.Reason):
		return &cause{pending.Reason, pending.Message}
	}
	return nil
}

func (p *modulePlan) isRebootOverdue() bool {
	return p.stored.Step() == v1beta1.StepRebooting && p.hasWaited(p.module.rebootTimeout())
}

func (m *module) rebootTimeout() time.Duration {
	if m.Spec == nil || m.Spec.Rollout == nil || m.Spec.Rollout.NodeTimeout == nil {
		return v1beta1.DefaultRebootTimeout
	}
	return m.rollout.NodeTimeout.Duration
}

// annotateRebootRequest sets Deckhouse's annotation once for each boot, and removes it when the request has ended.
// Where Deckhouse does not manage the nodes, the annotation has no effect.
func (np *NodePlan) annotateRebootRequest() {
	isRequested := np.any(func(p *modulePlan) bool {
		return isRebootStep(p.stored.Step()) && isRebootStep(p.entry.Step()) && !p.hasRebooted()
	})
	if !isRequested {
		return
	}
	boot := np.Node.bootHash()
	np.Annotations[requestedAnnotation] = boot
	value, isSet := np.Node.Annotations[v1beta1.DeckhouseRebootAnnotation]
	if value == requester || !isSet && np.Node.Annotations[requestedAnnotation] != boot {
		np.Annotations[v1beta1.DeckhouseRebootAnnotation] = requester
	}
}

// whyRebooting names the step of the node's reboot.
func (p *modulePlan) whyRebooting() cause {
	switch step := p.entry.Step(); {
	case !isRebootStep(step):
		return cause{}
	case p.rebootFailure() != nil:
		return *p.rebootFailure()
	case step == v1beta1.StepRebooting:
		return cause{string(step), "the node is rebooting, and has not reported the new module yet"}
	}
	message := "the node has asked for a reboot, and waits for Deckhouse or kured to carry it out"
	_, wasRequested := p.Node.Annotations[requestedAnnotation]
	_, isRequested := p.Node.Annotations[v1beta1.DeckhouseRebootAnnotation]
	if wasRequested && !isRequested && p.Node.TakenOutBy == "" {
		message += "; Deckhouse's annotation has been removed; to set it again, run " +
			rolloutCommand("retry", p.module.ref)
	}
	if problem := p.report.NextBoot.SentinelProblem; problem != "" {
		message += "; " + problem
	}
	return cause{string(v1beta1.StepRebootRequested), message}
}

// withRebootWait adds to the cause RebootRequired why the node has not asked for its reboot yet.
func (p *modulePlan) withRebootWait(why cause) cause {
	if why.reason != v1beta1.ReasonRebootRequired || !p.module.rollout.RequestReboot || p.action != load {
		return why
	}
	if obstacle := p.whyNoRequest(); obstacle != "" {
		why.message += "; no reboot is requested while " + obstacle
	} else {
		why.message += "; " + p.waitingForSlot("the node asks for its reboot when maxUnavailable allows").message
	}
	return why
}

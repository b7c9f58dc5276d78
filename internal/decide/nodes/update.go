package nodes

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// This file decides whether a node may start its update (see mayStartUpdate), and takes it through the steps:
//
//  1. Draining, only if spec.rollout.drain is set: the node is cordoned, and its pods are evicted.
//  2. Stopping: the ready label is removed, and the pods that select on it end.
//  3. Swapping: the entry names the new config, and the worker replaces the module.
//  4. Starting: the ready label and the plugin come back.
//
// The step is stored in the node's entry, as turn.step. The hook changes the Node only for a step that is already
// stored, so a run that is interrupted, or that another run overtakes, does no harm.

const (
	// inUseGracePeriod is how long an update waits for a module that is in use.
	// A process may just be closing its device.
	inUseGracePeriod = 5 * time.Second

	// updateSuffix ends the annotation that a Node has during an update. Adding and removing it changes
	// the Node's resourceVersion, so a slower run cannot write a step of an update that has already ended.
	updateSuffix = ".turn"

	maxHeldLength = 300
)

// nmcVersion identifies the version of the NodeModulesConfig that the plan was made from.
// The API calls it a ticket.
func (np *NodePlan) nmcVersion() string {
	if np.NMC == nil {
		return ""
	}
	return fmt.Sprintf("%.8s-%d", np.NMC.UID, np.NMC.Generation)
}

// mayStartUpdate reports whether the node may start to replace its module now.
// It needs a slot in the budget, which newSlots gives out, unless the user has changed its version label.
func (p *modulePlan) mayStartUpdate() bool {
	return p.isReadyForUpdate() && (p.hasSlot() || p.followsVersionLabel())
}

// isReadyForUpdate reports whether the node meets every condition for an update, apart from having a slot.
func (p *modulePlan) isReadyForUpdate() bool {
	return p.swappable && !p.Node.Down && !p.module.rollout.Paused && !p.isHalted()
}

// hasSlot reports whether the node has a slot in the budget that it has not used yet.
func (p *modulePlan) hasSlot() bool {
	return p.module.slots[p.Node.Name] == p.nmcVersion()
}

// followsVersionLabel reports whether the user has moved the node to another version with its version label.
// The user then sets the pace and deals with failures, so neither the budget nor a halt applies.
func (p *modulePlan) followsVersionLabel() bool {
	version := p.module.Spec.Version()
	if p.loaded == nil {
		return p.stored != nil && p.stored.Version != version
	}
	if p.loaded.Version == version {
		return false
	}
	storesVersion := p.stored != nil && p.stored.Version == version
	onlyVersionChanged := storesVersion && loadsSame(&p.stored.Config, &p.loaded.Config)
	return !onlyVersionChanged
}

func (p *modulePlan) isHalted() bool {
	return p.module.halt != nil && !p.followsVersionLabel()
}

// whyOnlyAtBoot says why the module is replaced only when the node reboots. It returns "" if it can be swapped.
func (p *modulePlan) whyOnlyAtBoot() string {
	for _, m := range p.withDependants() {
		switch {
		case m.unloadPolicy() == v1beta1.UnloadNever:
			return "the unloadPolicy of Module " + m.ref.String() + " is Never"
		case m.hasLoader() && m.rollout.Strategy == v1beta1.RolloutOnReboot:
			return "the rollout strategy of Module " + m.ref.String() + " is OnReboot"
		}
	}
	return ""
}

// withDependants returns the Module, and then the Modules on the node that a swap would unload with it.
func (p *modulePlan) withDependants() []*module {
	modules := []*module{p.module}
	for i := 0; i < len(modules) && p.NMC != nil; i++ {
		for _, m := range modules[i].dependants {
			if !slices.Contains(modules, m) && p.NMC.Spec.Find(m.ref) != nil {
				modules = append(modules, m)
			}
		}
	}
	return modules
}

// planUpdate starts the node's update, moves it to its next step, or ends it.
func (p *modulePlan) planUpdate() {
	if p.entry == nil || p.stored == nil {
		return
	}
	current := p.stored.Step()
	if current == v1beta1.StepSwapping && p.action == load && !p.changedKernel() {
		p.keepSwapTarget()
	}
	switch next := p.nextStep(); next {
	case "":
		p.entry.Turn = nil
	case current:
		p.entry.Turn = p.stored.Turn
	default:
		since := metav1.NewTime(p.planner.now.Truncate(time.Second))
		p.entry.Turn = &v1beta1.Turn{Ticket: p.nmcVersion(), Step: next, Since: since}
		if current != "" {
			p.entry.Turn.Ticket = p.stored.Turn.Ticket
		}
	}
}

// keepSwapTarget lets the worker finish the swap that it has begun. If the Module was edited since, the edit is staged.
func (p *modulePlan) keepSwapTarget() {
	p.entry.Config, p.entry.Version, p.entry.Retry = p.stored.Config, p.stored.Version, p.stored.Retry
	p.entry.Next = nil
	if !loadsSame(&p.stored.Config, &p.latest) {
		p.entry.Next = &p.latest
	}
}

// nextStep returns the step that the entry should have, or "" if the node is not being updated.
func (p *modulePlan) nextStep() v1beta1.TurnStep {
	switch step := p.stored.Step(); {
	case step == "":
		return p.afterWaiting()
	case p.Node.Down && (step != v1beta1.StepSwapping || p.hasTimedOut()):
		// A node that goes down during the swap keeps its slot until nodeTimeout, because the new module
		// may be the cause. At any other step, its update ends at once.
		return ""
	case step == v1beta1.StepSwapping:
		return p.afterSwapping()
	case step == v1beta1.StepStarting:
		return p.afterStarting()
	case p.isBeingStagedAgain() && !p.isHalted():
		return step
	case !p.swappable || p.isHalted():
		return v1beta1.StepStarting
	case step == v1beta1.StepDraining:
		return p.afterDraining()
	}
	return p.afterStopping()
}

// isBeingStagedAgain reports whether the worker is checking an image that it had already staged, as it does
// after a restart. Ending the update for that would give the ready label back for a moment,
// and would restart the drain's timeout.
func (p *modulePlan) isBeingStagedAgain() bool {
	next := p.stored.Next
	unchanged := p.loaded != nil && next != nil && p.entry.Next != nil && loadsSame(next, p.entry.Next)
	return unchanged && p.reportedReason(next) == v1beta1.ReasonLoading && !p.hasTimedOut()
}

func (p *modulePlan) firstStep() v1beta1.TurnStep {
	if p.module.rollout.Drain != nil {
		return v1beta1.StepDraining
	}
	return v1beta1.StepStopping
}

func (p *modulePlan) afterWaiting() v1beta1.TurnStep {
	switch {
	case p.mayStartUpdate():
		return p.firstStep()
	case p.hasSlot():
		// The node no longer needs its slot. Writing this step changes the nmcVersion,
		// so that a slower run cannot still use the slot after it is freed.
		return v1beta1.StepStarting
	}
	return ""
}

func (p *modulePlan) afterDraining() v1beta1.TurnStep {
	drain := p.module.rollout.Drain
	if drain == nil {
		return v1beta1.StepStopping
	}
	pods := p.podsToDrain(drain)
	switch {
	case len(pods) == 0 && p.Node.Cordoned:
		return v1beta1.StepStopping
	case len(pods) > 0 && p.hasWaited(drain.Timeout.Duration):
		p.entry = p.latestEntry()
		why := fmt.Sprintf("the drain did not end within %s: %s", drain.Timeout.Duration, podNames(pods))
		return p.postponeToReboot(why)
	case len(pods) > 0:
		p.waitsForPods = podNames(pods)
		p.evict(pods)
	}
	return v1beta1.StepDraining
}

func (p *modulePlan) afterStopping() v1beta1.TurnStep {
	if pods := p.podsOnReadyLabel(); len(pods) > 0 && !p.hasTimedOut() {
		p.waitsForPods = podNames(pods)
		return v1beta1.StepStopping
	}
	if p.hasReadyLabel() {
		return v1beta1.StepStopping
	}
	p.entry = p.latestEntry()
	return v1beta1.StepSwapping
}

func (p *modulePlan) afterSwapping() v1beta1.TurnStep {
	if !p.report.current {
		return v1beta1.StepSwapping
	}
	for _, m := range p.withDependants() {
		pending := p.report.pendingFor(m.ref)
		if pending != nil && pending.Reason == v1beta1.ReasonUnloadFailed && p.hasWaited(inUseGracePeriod) {
			return p.postponeToReboot(pending.Message)
		}
	}
	switch p.reportedReason(&p.stored.Config) {
	case v1beta1.ReasonLoading, v1beta1.ReasonUnloading, v1beta1.ReasonUnloadFailed, v1beta1.ReasonDrifted:
		return v1beta1.StepSwapping
	}
	return v1beta1.StepStarting
}

func (p *modulePlan) afterStarting() v1beta1.TurnStep {
	switch {
	case p.isBackInService():
		return ""
	case p.isReadyForUpdate():
		// The Module was edited, perhaps to repair this node. The node still has its slot, so it starts over.
		return p.firstStep()
	}
	return v1beta1.StepStarting
}

// isBackInService reports whether the module and its plugin are ready, and each dependant is ready or has failed.
func (p *modulePlan) isBackInService() bool {
	if p.action == unload {
		return true
	}
	if p.loaded == nil || !p.hasReadyLabel() {
		return false
	}
	// If the node is on an older version, that version may have no plugin.
	needsPlugin := p.module.hasPlugin() && p.loadedVersion() == p.module.Spec.Version()
	if needsPlugin && !p.hasLabel(p.module.pluginReadyLabel(), "") {
		return false
	}
	for _, dependant := range p.withDependants()[1:] {
		_, ready := p.Node.Labels[dependant.readyLabel]
		pending := p.report.pendingFor(dependant.ref)
		failed := pending != nil && slices.Contains(Failures, pending.Reason)
		if !ready && !failed {
			return false
		}
	}
	return true
}

// postponeToReboot ends an update that cannot replace the module. The entry keeps the new config for the next boot.
func (p *modulePlan) postponeToReboot(why string) v1beta1.TurnStep {
	p.entry.Held = statusmsg.Clip(why, maxHeldLength)
	return v1beta1.StepStarting
}

// hasWaited reports whether the stored step has lasted longer than d.
func (p *modulePlan) hasWaited(d time.Duration) bool {
	return p.planner.now.Sub(p.stored.Turn.Since.Time) > d
}

func (p *modulePlan) hasTimedOut() bool {
	return p.hasWaited(p.module.rollout.NodeTimeout.Duration)
}

// isOutOfService reports whether the update keeps the ready label off the node.
func (p *modulePlan) isOutOfService() bool {
	stored, planned := p.stored.Step(), p.entry.Step()
	goesOn := planned == v1beta1.StepStopping || planned == v1beta1.StepSwapping
	return stored == v1beta1.StepSwapping || stored == v1beta1.StepStopping && goesOn
}

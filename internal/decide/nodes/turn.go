package nodes

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// This file takes one node through its turn. The step is stored in the node's entry, and only
// a stored step has an effect on the Node, so a run that is cut off or overtaken does no harm.

const (
	// busyPatience is how long a module in use has to fall idle, as when a process is just closing its device.
	busyPatience = 5 * time.Second

	// turnSuffix ends the annotation that a Node has from the first write of a turn until after its last.
	// It moves the Node's resourceVersion, which stops the writes of a run that still believes in the turn.
	turnSuffix = ".turn"

	maxHeldLength = 300
)

// ticket names the version of the node's config that the plan was made from.
func (np *NodePlan) ticket() string {
	if np.Config == nil {
		return ""
	}
	return fmt.Sprintf("%.8s-%d", np.Config.UID, np.Config.Generation)
}

// takeTurn starts, advances or ends the entry's turn.
func (p *placement) takeTurn() {
	if p.entry == nil || p.old == nil {
		return
	}
	stored := p.old.Step()
	if stored == v1beta1.StepSwapping && p.action == load && !p.changedKernel() {
		// An edit waits for the outcome of the swap.
		p.entry.Config, p.entry.Version, p.entry.Retry, p.entry.Next = p.old.Config, p.old.Version, p.old.Retry, nil
		if !same(&p.old.Config, &p.resolved) {
			p.entry.Next = &p.resolved
		}
	}
	switch step := p.nextStep(); step {
	case "":
		p.entry.Turn = nil
	case stored:
		p.entry.Turn = p.old.Turn
	default:
		p.entry.Turn = &v1beta1.Turn{Ticket: p.ticket(), Step: step, Since: metav1.NewTime(p.planner.now.Truncate(time.Second))}
		if stored != "" {
			p.entry.Turn.Ticket = p.old.Turn.Ticket
		}
	}
}

func (p *placement) nextStep() v1beta1.TurnStep {
	switch step := p.old.Step(); {
	case step == "":
		return p.afterWaiting()
	case p.Node.Down && (step != v1beta1.StepSwapping || p.hasWaited(p.module.rollout.NodeTimeout.Duration)):
		// Before its swap the rollout cannot have brought the node down. After it, it may have.
		return ""
	case step == v1beta1.StepSwapping:
		return p.afterSwapping()
	case step == v1beta1.StepStarting:
		return p.afterStarting()
	case p.isStagedAgain() && !p.isHalted():
		return step
	case !p.swappable || p.isHalted():
		return v1beta1.StepStarting
	case step == v1beta1.StepDraining:
		return p.afterDraining()
	}
	return p.afterStopping()
}

// isStagedAgain reports whether the worker is checking the replacement that it had staged, as it does
// after its own restart. Ending the turn for that would give the ready label back for a moment,
// and start the drain's timeout anew.
func (p *placement) isStagedAgain() bool {
	next := p.old.Next
	unchanged := p.loaded != nil && next != nil && p.entry.Next != nil && same(next, p.entry.Next)
	return unchanged && p.reported(next) == v1beta1.ReasonLoading && !p.hasWaited(p.module.rollout.NodeTimeout.Duration)
}

// wantsTurn reports whether all that the node lacks is a place.
func (p *placement) wantsTurn() bool {
	return p.swappable && !p.Node.Down && !p.module.rollout.Paused && !p.isHalted()
}

func (p *placement) firstStep() v1beta1.TurnStep {
	if p.module.rollout.Drain != nil {
		return v1beta1.StepDraining
	}
	return v1beta1.StepStopping
}

func (p *placement) afterWaiting() v1beta1.TurnStep {
	hasPlace := p.module.tickets[p.Node.Name] == p.ticket()
	switch {
	case p.wantsTurn() && (hasPlace || p.isLabelDriven()):
		return p.firstStep()
	case hasPlace:
		// A place is given back only once its ticket is void, or a slower run could still use it.
		return v1beta1.StepStarting
	}
	return ""
}

func (p *placement) afterDraining() v1beta1.TurnStep {
	drain := p.module.rollout.Drain
	if drain == nil {
		return v1beta1.StepStopping
	}
	pods := p.podsToDrain(drain)
	switch {
	case len(pods) == 0 && p.Node.Cordoned:
		return v1beta1.StepStopping
	case len(pods) > 0 && p.hasWaited(drain.Timeout.Duration):
		p.promote()
		return p.hold(fmt.Sprintf("the drain did not end within %s: %s", drain.Timeout.Duration, podNames(pods)))
	case len(pods) > 0:
		p.waitsFor = "; left: " + podNames(pods)
		p.evict(pods)
	}
	return v1beta1.StepDraining
}

func (p *placement) afterStopping() v1beta1.TurnStep {
	if pods := p.podsOnLabel(); len(pods) > 0 && !p.hasWaited(p.module.rollout.NodeTimeout.Duration) {
		p.waitsFor = "; left: " + podNames(pods)
		return v1beta1.StepStopping
	}
	if p.isLabelled() {
		return v1beta1.StepStopping
	}
	p.promote()
	return v1beta1.StepSwapping
}

func (p *placement) afterSwapping() v1beta1.TurnStep {
	if !p.report.current {
		return v1beta1.StepSwapping
	}
	for _, m := range p.withDependants() {
		if pending := p.report.pendingFor(m.ref); pending != nil && pending.Reason == v1beta1.ReasonUnloadFailed && p.hasWaited(busyPatience) {
			return p.hold(pending.Message)
		}
	}
	underWay := []string{v1beta1.ReasonLoading, v1beta1.ReasonUnloading, v1beta1.ReasonUnloadFailed, v1beta1.ReasonDrifted}
	if slices.Contains(underWay, p.reported(&p.old.Config)) {
		return v1beta1.StepSwapping
	}
	return v1beta1.StepStarting
}

func (p *placement) afterStarting() v1beta1.TurnStep {
	switch {
	case p.isBackInService():
		return ""
	case p.wantsTurn():
		return p.firstStep() // the edit may be what the node needs to get well, and it has a place already
	}
	return v1beta1.StepStarting
}

// isBackInService reports whether the module, its plugin and its dependants are as far back as they will come.
func (p *placement) isBackInService() bool {
	if p.action == unload {
		return true
	}
	if p.loaded == nil || !p.isLabelled() {
		return false
	}
	// An older version may have had no plugin.
	if p.module.role != "" && p.loadedVersion() == p.module.Spec.Version() && !p.hasLabel(p.module.ref.PluginReadyLabel(p.module.role), "") {
		return false
	}
	return !slices.ContainsFunc(p.withDependants()[1:], func(m *module) bool {
		_, labelled := p.Node.Labels[m.readyLabel]
		pending := p.report.pendingFor(m.ref)
		return !labelled && (pending == nil || !slices.Contains(Failures, pending.Reason))
	})
}

func (p *placement) promote() {
	p.entry = p.newEntry()
}

// hold ends a turn that cannot replace the module. The new config stays, for the next boot.
func (p *placement) hold(why string) v1beta1.TurnStep {
	p.entry.Held = statusmsg.Clip(why, maxHeldLength)
	return v1beta1.StepStarting
}

func (p *placement) hasWaited(d time.Duration) bool {
	return p.planner.now.Sub(p.old.Turn.Since.Time) > d
}

// isOutOfService reports whether a turn keeps the ready label off the node.
func (p *placement) isOutOfService() bool {
	stored, planned := p.old.Step(), p.entry.Step()
	return stored == v1beta1.StepSwapping || stored == v1beta1.StepStopping && (planned == stored || planned == v1beta1.StepSwapping)
}

func turnKey(ref v1beta1.ModuleRef) string {
	return v1beta1.LabelPrefix + ref.Namespace + "." + ref.Name + turnSuffix
}

func isTurnMark(key string) bool {
	_, ok := markOwner(key, turnSuffix)
	return ok || key == v1beta1.CordonAnnotation
}

// markTurns works out the turns' annotations and the cordon. A cordon that was there before is not ours to lift.
func (np *NodePlan) markTurns() {
	inTurn, draining := false, false
	for ref, p := range np.placements {
		if p.old.Step() != "" {
			np.Annotations[turnKey(ref)], inTurn = p.old.Turn.Ticket, true
			draining = draining || p.old.Step() == v1beta1.StepDraining && p.entry.Step() == v1beta1.StepDraining
		}
	}
	_, ours := np.Node.Annotations[v1beta1.CordonAnnotation]
	np.Cordoned = draining || np.Node.Cordoned && (inTurn || !ours)
	if inTurn && ours || draining && !np.Node.Cordoned {
		np.Annotations[v1beta1.CordonAnnotation] = ""
	}
}

func (np *NodePlan) involvesTurn() bool {
	for _, p := range np.placements {
		if p.old.Step() != "" || p.entry.Step() != "" {
			return true
		}
	}
	for key := range np.Node.Annotations {
		if isTurnMark(key) {
			return true
		}
	}
	return false
}

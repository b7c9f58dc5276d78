package nodes

import (
	"cmp"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// answerTimeout bounds how long a deletion waits to hear from a worker that has
// reported no load. Such a worker may be in the middle of one, or may not run at all.
const answerTimeout = 30 * time.Second

// cause says why a node is not as a Module asks. The zero value means that it is.
type cause struct {
	reason, message string
}

func (p *placement) cause() cause {
	switch {
	case p.reason != "":
		return cause{p.reason, p.message}
	case p.stopping:
		return p.waitingFor(p.blockingPod())
	case p.entry != nil && p.action != unload:
		return cmp.Or(p.whyInTurn(), p.whyBehind(), p.whyNotLoaded(), p.whyNoPlugin())
	case p.moduleLingers():
		return p.workerSays(p.report.pendingFor(p.module.ref), "unload")
	}
	return p.whyNoPlugin()
}

var paused = cause{v1beta1.ReasonPaused, "the rollout is paused"}

func (p *placement) whyInTurn() cause {
	step := p.entry.Step()
	switch {
	case p.Node.Down:
	case step == v1beta1.StepDraining:
		return cause{string(step), "the node is being drained" + p.waitsFor}
	case step == v1beta1.StepStopping:
		return cause{string(step), "the pods that select on the ready label are being stopped" + p.waitsFor}
	case step == v1beta1.StepSwapping && p.reported(&p.entry.Config) != v1beta1.ReasonUnloadFailed:
		return cause{string(step), "the worker is replacing the module"}
	}
	return cause{}
}

// whyBehind says why a node on which all is well does not run the latest spec.
func (p *placement) whyBehind() cause {
	switch staged := p.entry.Next != nil && p.reported(p.entry.Next) == v1beta1.ReasonStaged; {
	case p.loaded == nil:
	case p.Node.Down && p.entry.Next != nil:
		return cause{v1beta1.ReasonNodeNotReady, "the node is not ready, and gets the new module when it returns"}
	case staged && p.module.rollout.Paused:
		return paused
	case staged && p.isHalted():
		return cause{v1beta1.ReasonHalted, "the rollout is halted by the failure on node " + p.module.halt.Node}
	case staged:
		return cause{v1beta1.ReasonWaitingForTurn, "the new module is staged, and the node waits for a place in the budget"}
	case p.entry.Next == nil && !same(&p.loaded.Config, &p.entry.Config) && p.reported(&p.entry.Config) == v1beta1.ReasonRebootRequired:
		why := cmp.Or(p.entry.Held, p.whyAtBoot(), "the module could not be replaced")
		return cause{v1beta1.ReasonRebootRequired, why + "; the new module is on the node, and is loaded at its next boot"}
	}
	return cause{}
}

func (p *placement) whyNotLoaded() cause {
	latest := &p.entry.Config
	if p.entry.Next != nil {
		latest = p.entry.Next
	}
	pending := p.pending(latest)
	if pending != nil && pending.Reason == v1beta1.ReasonRolledBack && p.entry.Next != nil {
		pending = nil // it is from before a retry
	}
	if pending == nil && p.isAvailable() && same(&p.loaded.Config, latest) {
		return cause{}
	}
	for _, d := range p.module.dependencies {
		if pending == nil && !p.place(d.on).earned(d.label) {
			return cause{v1beta1.ReasonWaitingForDependency, "Module " + d.on.ref.String() + " is not ready"}
		}
	}
	return p.workerSays(pending, "load")
}

func (p *placement) workerSays(pending *v1beta1.PendingModule, step string) cause {
	switch {
	case p.Node.Down && (pending == nil || !p.report.current):
		return cause{v1beta1.ReasonNodeNotReady, "the node is not ready, and its worker has not reported the " + step}
	case pending != nil:
		return cause{pending.Reason, pending.Message}
	}
	return cause{v1beta1.ReasonWaitingForWorker, "the node's worker has not reported the " + step + "; if this lasts, look at its pod"}
}

// isAvailable reports whether the node has the ready label, and has it rightly.
func (p *placement) isAvailable() bool {
	return p.earned(p.module.readyLabel) && p.isLabelled()
}

// moduleLingers reports whether anything of the kernel module is, or may be, still on the node.
func (p *placement) moduleLingers() bool {
	_, announced := p.Node.Annotations[announcementKey(p.module.ref)]
	unloadDue := p.loaded != nil && p.loaded.Config.UnloadPolicy != v1beta1.UnloadNever
	if p.old != nil || p.isLabelled() || unloadDue || announced || p.report.pendingFor(p.module.ref) != nil {
		return true
	}
	m := p.module
	unanswered := p.Config != nil && !p.report.current && !p.Node.Down
	return unanswered && m.DeletionTimestamp != nil && p.planner.now.Before(m.DeletionTimestamp.Add(answerTimeout)) &&
		m.resolver != nil && mapping.Selects(m.selector, p.Node.Labels)
}

// Obstacle says why a node that a Module selects does not get its latest spec, or returns "".
func (np *NodePlan) Obstacle(ref v1beta1.ModuleRef) string {
	switch p := np.placements[ref]; {
	case p == nil:
	case p.reason != "":
		return p.reason + ": " + p.message
	case p.notice.reason == v1beta1.ReasonUntoleratedTaint:
		return p.notice.reason + ": " + p.notice.message
	}
	return ""
}

// Outlook is how one node stands with one Module.
type Outlook struct {
	// Matching is false for a node that is not meant to have the Module.
	Matching bool `json:"matching"`
	// Available means that the node has the ready label, or the plugin's if there is no loader.
	Available bool `json:"available"`
	// Updated means that it runs the latest module and plugin.
	Updated bool `json:"updated"`
	// Reason and Message say why the node is not as the Module asks, or why it does not match.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Loaded is what the kernel holds, and Wanted is where the plan leads. Either may be nil.
	Loaded *v1beta1.NodeModuleStatus `json:"loaded,omitempty"`
	Wanted *v1beta1.ModuleConfig     `json:"wanted,omitempty"`
	// AtBoot means that a loaded module is replaced only at the node's next boot.
	AtBoot bool `json:"atBoot,omitempty"`
}

// Outlook describes the node for one of the Planner's Modules.
func (np *NodePlan) Outlook(ref v1beta1.ModuleRef) Outlook {
	p := np.placements[ref]
	if p == nil {
		return Outlook{Message: "the Module is gone"}
	}
	why := cmp.Or(p.cause(), p.notice)
	o := Outlook{
		Matching: p.matching, Available: p.isAvailable() || !p.module.mayLoad() && p.isPluginAvailable(), Updated: p.isUpdated(),
		Reason: why.reason, Message: cmp.Or(why.message, p.message), Loaded: p.loaded, AtBoot: p.whyAtBoot() != "",
	}
	if p.action == load {
		o.Wanted = &p.resolved
	} else if p.action == keep && p.entry != nil {
		o.Wanted = &p.entry.Config
	}
	return o
}

// Holds reports whether the node keeps a deleted Module from going.
func (np *NodePlan) Holds(ref v1beta1.ModuleRef) bool {
	p := np.placements[ref]
	return p != nil && (p.moduleLingers() || p.pluginLingers())
}

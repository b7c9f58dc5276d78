package plan

import (
	"cmp"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/mapping"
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
		return cmp.Or(p.whyNotLoaded(), p.whyNoPlugin())
	case p.moduleLingers():
		return p.workerSays(p.report.pendingFor(p.module.ref), "unload")
	}
	return p.whyNoPlugin()
}

func (p *placement) whyNotLoaded() cause {
	latest := &p.entry.Config
	if p.entry.Next != nil {
		latest = p.entry.Next
	}
	pending := p.report.FindPending(p.module.ref, latest.Fingerprint())
	if pending == nil && p.isAvailable() && p.loaded.Config.Fingerprint() == latest.Fingerprint() {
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

// Obstacle says why a node that matches a Module does not get its latest spec, or returns "".
func (np *NodePlan) Obstacle(ref v1beta1.ModuleRef) string {
	if p := np.placements[ref]; p != nil && p.reason != "" {
		return p.reason + ": " + p.message
	}
	return ""
}

// Holds reports whether the node keeps a deleted Module from going.
func (np *NodePlan) Holds(ref v1beta1.ModuleRef) bool {
	p := np.placements[ref]
	return p != nil && (p.moduleLingers() || p.pluginLingers())
}

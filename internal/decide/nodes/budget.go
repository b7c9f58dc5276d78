package nodes

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// This file hands out the places of a Module's budget, and halts its rollout.

// maxPlaces keeps a Module's status small.
const maxPlaces = 1000

func (m *module) prepareRollout() {
	var rollout *v1beta1.Rollout
	if m.Spec != nil {
		rollout = m.Spec.Rollout
	}
	m.rollout = rollout.WithDefaults()
	if retry := m.Annotations[v1beta1.RetryAnnotation]; retry != "" {
		m.retry = fmt.Sprintf("%.4x", sha256.Sum256([]byte(retry)))
	}
	recorded := m.Status.Rollout
	if recorded == nil {
		return
	}
	if recorded.Halt != nil && (m.Spec == nil || recorded.Halt.Attempt == m.attempt()) {
		m.halt = recorded.Halt
	}
	m.tickets = make(map[string]string, len(recorded.Places))
	for _, place := range recorded.Places {
		m.tickets[place.Node] = place.Ticket
	}
}

// IsHalted reports whether a Module's status has a halt that no edit or retry has lifted.
func IsHalted(m *Module) bool {
	return prepare(m).halt != nil
}

// attempt leaves out spec.rollout: pausing a halted rollout must not resume it.
func (m *module) attempt() string {
	if source := m.Annotations[v1beta1.SourceAnnotation]; source != "" {
		return mapping.Hash(source, m.retry)
	}
	spec := *m.Spec
	spec.Rollout = nil
	return mapping.Hash(&spec, m.retry)
}

// budget returns how many of so many matching nodes the rollout may take out at once.
func (m *module) budget(matching int) int {
	budget, _ := intstr.GetScaledValueFromIntOrPercent(m.rollout.MaxUnavailable, matching, false)
	return min(max(budget, 1), maxPlaces)
}

// Vacates reports whether the node has no use for a place any longer. To be sure
// of it, the plan must be made from a live config and from a Node that was read after it.
func (np *NodePlan) Vacates(ref v1beta1.ModuleRef, place v1beta1.Place) bool {
	_, marked := np.Node.Annotations[turnKey(ref)]
	return np.ticket() != place.Ticket && np.placements[ref].old.Step() == "" && !marked
}

func (m *module) rolloutStatus(placements []*placement, vacant []v1beta1.Place, matching int) *v1beta1.RolloutStatus {
	status := &v1beta1.RolloutStatus{}
	if m.Status.Rollout != nil {
		status = m.Status.Rollout.DeepCopy()
	}
	budget := m.budget(matching)
	status.Revision, status.UpdatedNumber = cmp.Or(m.Revision, status.Revision), 0
	status.Halt = m.findHalt(placements, budget)
	status.Places = slices.DeleteFunc(status.Places, func(place v1beta1.Place) bool { return slices.Contains(vacant, place) })

	taken := map[string]bool{}
	for _, place := range status.Places {
		taken[place.Node] = true
	}
	var waiting []*placement
	for _, p := range placements {
		status.UpdatedNumber += count(p.isUpdated())
		if p.old.Step() != "" {
			taken[p.Node.Name] = true
		} else if status.Halt == nil && p.wantsTurn() && !p.isLabelDriven() && !taken[p.Node.Name] {
			waiting = append(waiting, p)
		}
	}
	// A node that is out of service anyway goes first. That also brings together the swaps of Modules that share a kernel module.
	costs := make(map[*placement]int32, len(waiting))
	for _, p := range waiting {
		costs[p] = count(p.isLabelled() && !p.involvesTurn())
	}
	slices.SortFunc(waiting, func(a, b *placement) int {
		return cmp.Or(cmp.Compare(costs[a], costs[b]), strings.Compare(a.Node.Name, b.Node.Name))
	})
	for _, p := range waiting[:min(len(waiting), max(budget-len(taken), 0))] {
		status.Places = append(status.Places, v1beta1.Place{Node: p.Node.Name, Ticket: p.ticket()})
	}
	return status
}

// findHalt keeps a recorded halt even if its node is gone: an autoscaler must not resume a bad rollout.
func (m *module) findHalt(placements []*placement, budget int) *v1beta1.Halt {
	var lost []string
	halt := m.halt
	// A rebuild is an edit too, though the spec is the same.
	if halt != nil && halt.ImageDigest != "" && AllReady(m.Status.Images) && len(m.Status.Images) > 0 &&
		!slices.ContainsFunc(m.Status.Images, func(s v1beta1.ImageStatus) bool { return s.Digest == halt.ImageDigest }) {
		halt = nil
	}
	for _, p := range placements {
		if p.action != load || p.old == nil || p.old.Retry != m.retry || len(p.Config.Status.Pending) == 0 && !p.Node.Down || !same(&p.old.Config, &p.resolved) {
			continue
		}
		if failure := p.haltingFailure(); failure != nil && (halt == nil || halt.Node == p.Node.Name) {
			halt = &v1beta1.Halt{Attempt: m.attempt(), ImageDigest: p.resolved.ImageDigest, Node: p.Node.Name, Reason: failure.Reason, Message: statusmsg.Clip(failure.Message, maxMessageLength)}
		} else if p.isLost() {
			lost = append(lost, p.Node.Name)
		}
	}
	if slices.Sort(lost); halt == nil && len(lost) > budget {
		message := "these nodes went down during their swap, and have not returned: " + statusmsg.JoinFirst(lost, maxNodesPerGroup, ", ")
		halt = &v1beta1.Halt{Attempt: m.attempt(), Node: lost[0], Reason: v1beta1.ReasonNodesLost, Message: message}
	}
	return halt
}

// haltingFailure also reads a report from before a reboot, which the failure may have caused.
// A first load that fails halts nothing: that node may just lack the hardware.
func (p *placement) haltingFailure() *v1beta1.PendingModule {
	status := &p.Config.Status
	pending := status.FindPending(p.module.ref, p.resolved.Fingerprint())
	if pending == nil {
		return nil
	}
	answered := status.ObservedGeneration >= p.Config.Generation
	if pending.Reason == v1beta1.ReasonRolledBack ||
		answered && (pending.Reason == v1beta1.ReasonCrashedNode || pending.Reason == v1beta1.ReasonLoadFailed && p.old.Turn != nil) {
		return pending
	}
	return nil
}

// isLost reports whether the node went down in its swap, and has been given up.
func (p *placement) isLost() bool {
	_, hasHadIt := p.Node.Annotations[announcementKey(p.module.ref)]
	swapped := p.loaded != nil && same(&p.loaded.Config, &p.resolved)
	return p.Node.Down && p.old.Turn == nil && p.old.Held == "" && p.whyAtBoot() == "" && !swapped && (p.loaded != nil || hasHadIt) && !p.report.current
}

package nodes

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// This file decides when a rollout halts. A halted rollout starts no more updates until the user edits
// the Module, retries, or goes back to an earlier revision.

// IsHalted reports whether a Module's status has a halt that no edit or retry has ended.
func IsHalted(m *Module) bool {
	return prepare(m).halt != nil
}

// attempt identifies the spec and the retry that a halt applies to.
// It leaves out spec.rollout, because pausing a halted rollout must not resume it.
func (m *module) attempt() string {
	if source := m.Annotations[v1beta1.SourceAnnotation]; source != "" {
		return mapping.Hash(source, m.retry)
	}
	spec := *m.Spec
	spec.Rollout = nil
	return mapping.Hash(&spec, m.retry)
}

// findHalt returns the rollout's halt, or nil. A recorded halt is kept even if its node is gone.
// Otherwise an autoscaler that deletes the node would resume a bad rollout.
func (m *module) findHalt(plans []*modulePlan, budget int) *v1beta1.Halt {
	halt := m.halt
	if halt != nil && m.wasRebuiltSince(halt) {
		halt = nil
	}
	var lost []string
	for _, p := range plans {
		if !p.mayHaveFailed() {
			continue
		}
		failure := p.haltingFailure()
		if failure != nil && (halt == nil || halt.Node == p.Node.Name) {
			halt = &v1beta1.Halt{
				Attempt:     m.attempt(),
				ImageDigest: p.latest.ImageDigest,
				Node:        p.Node.Name,
				Reason:      failure.Reason,
				Message:     statusmsg.Clip(failure.Message, maxMessageLength),
			}
		} else if p.isLost() {
			lost = append(lost, p.Node.Name)
		}
	}
	if halt != nil || len(lost) <= budget {
		return halt
	}
	slices.Sort(lost)
	message := "these nodes went down while their module was being replaced, and have not returned: " +
		statusmsg.JoinFirst(lost, maxNodesPerGroup, ", ")
	return &v1beta1.Halt{Attempt: m.attempt(), Node: lost[0], Reason: v1beta1.ReasonNodesLost, Message: message}
}

// wasRebuiltSince reports whether a new build has replaced the image that caused a halt.
// That ends the halt as an edit does, although the spec is the same.
func (m *module) wasRebuiltSince(halt *v1beta1.Halt) bool {
	images := m.Status.Images
	if halt.ImageDigest == "" || len(images) == 0 || !AllReady(images) {
		return false
	}
	return !slices.ContainsFunc(images, func(s v1beta1.ImageStatus) bool { return s.Digest == halt.ImageDigest })
}

// mayHaveFailed reports whether the node was given the latest attempt, and has since reported a problem or gone down.
func (p *modulePlan) mayHaveFailed() bool {
	if p.action != load || p.stored == nil || p.stored.Retry != p.module.retry {
		return false
	}
	hasProblem := len(p.NMC.Status.Pending) > 0 || p.Node.Down
	return hasProblem && loadsSame(&p.stored.Config, &p.latest)
}

// haltingFailure returns the worker's report of a failure that halts the rollout, or nil.
// It also reads a report from before a reboot, because the failure may have caused the reboot.
func (p *modulePlan) haltingFailure() *v1beta1.PendingModule {
	status := &p.NMC.Status
	pending := status.FindPending(p.module.ref, p.latest.Fingerprint())
	if pending == nil {
		return nil
	}
	isCurrent := status.ObservedGeneration >= p.NMC.Generation
	// If a first load fails, the rollout goes on. That node may just lack the hardware.
	failedInUpdate := pending.Reason == v1beta1.ReasonLoadFailed && p.stored.Turn != nil
	crashed := pending.Reason == v1beta1.ReasonCrashedNode
	if pending.Reason == v1beta1.ReasonRolledBack || isCurrent && (crashed || failedInUpdate) {
		return pending
	}
	return nil
}

// isLost reports whether the node went down while its module was being replaced, and its update has timed out.
func (p *modulePlan) isLost() bool {
	if !p.Node.Down || p.report.current {
		return false
	}
	updateEnded := p.stored.Turn == nil && p.stored.Held == "" && p.whyOnlyAtBoot() == ""
	_, announced := p.Node.Annotations[announcementKey(p.module.ref)]
	hadModule := p.loaded != nil || announced
	return updateEnded && hadModule && !p.runsLatest()
}

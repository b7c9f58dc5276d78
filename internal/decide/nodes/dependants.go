package nodes

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// This file looks from a base to the Modules that depend on it. An update of a base takes those off the node too,
// so it obeys their rules as well as its own.
//
// A base is planned before its dependants. So it looks only at their stored entries and the worker's report.

// withDependants returns the Module, and then the Modules on the node that its update stops with it.
func (p *modulePlan) withDependants() []*module {
	modules := []*module{p.module}
	for i := 0; i < len(modules) && p.NMC != nil; i++ {
		for _, m := range p.planner.modules {
			if p.isDependant(m, modules[i]) && !slices.Contains(modules, m) {
				modules = append(modules, m)
			}
		}
	}
	return modules
}

func (np *NodePlan) isDependant(m, base *module) bool {
	entry := np.NMC.Spec.Find(m.ref)
	if entry != nil && slices.Contains(entry.DependsOn, base.ref) {
		return true
	}
	selectsBase := slices.ContainsFunc(m.dependencies, func(d dependency) bool { return d.on == base })
	return selectsBase && (entry != nil || np.hasPodOf(m))
}

func (np *NodePlan) hasPodOf(m *module) bool {
	return slices.ContainsFunc(np.Node.Pods, func(pod Pod) bool { return pod.Module == m.ref })
}

// dependantsToBringBack returns those that the update has stopped, and those that are in service, or about to be.
func (p *modulePlan) dependantsToBringBack() []*module {
	var modules []*module
	if p.storedTurn() != nil {
		modules = p.stoppedDependants()
	}
	for _, m := range p.stoppedByUpdate()[1:] {
		_, isReady := p.Node.Labels[m.readyLabel]
		isReturning := p.NMC.Spec.Find(m.ref).Step() == v1beta1.StepStarting && p.report.Find(m.ref) != nil
		if (isReady || isReturning || !m.mayHaveLoader()) && !slices.Contains(modules, m) {
			modules = append(modules, m)
		}
	}
	return modules
}

// stoppedDependants returns the dependants that the stored update has stopped.
func (p *modulePlan) stoppedDependants() []*module {
	return p.planner.named(p.storedTurn().Dependants)
}

// pausedBy returns the Module or the dependant whose rollout is paused, or nil.
// The removal of a version label overrides the Module's own pause.
func (p *modulePlan) pausedBy() *module {
	modules := p.withDependants()
	if p.action == unload && p.pace == withoutSlot {
		modules = modules[1:]
	}
	if i := slices.IndexFunc(modules, func(m *module) bool { return m.rollout.Paused }); i >= 0 {
		return modules[i]
	}
	return nil
}

// unloadedDependant returns a dependant that the swap has unloaded, and that the worker has not loaded again, or nil.
func (p *modulePlan) unloadedDependant() *module {
	for _, m := range p.stoppedDependants() {
		if p.NMC.Spec.Find(m.ref) != nil && p.report.Find(m.ref) == nil && !p.isRefusedAsDenied(m) {
			return m
		}
	}
	return nil
}

// failedDependant returns the worker's report about a dependant that does not load after the swap, or nil.
// A dependant that has an update of its own staged has not failed yet, because the two may be made for each other.
func (p *modulePlan) failedDependant() *v1beta1.PendingModule {
	for _, m := range p.stoppedDependants() {
		if failure := p.failureOfDependant(m); failure != nil {
			return failure
		}
	}
	return nil
}

func (np *NodePlan) failureOfDependant(m *module) *v1beta1.PendingModule {
	entry := np.NMC.Spec.Find(m.ref)
	if entry == nil || np.report.Find(m.ref) != nil {
		return nil
	}
	if entry.Next != nil && len(entry.Failed) == 0 {
		next := np.report.FindPending(m.ref, entry.Next.Fingerprint())
		if next != nil && next.Reason == v1beta1.ReasonStaged {
			return nil
		}
	}
	pending := np.report.FindPending(m.ref, entry.Config.Fingerprint())
	if pending != nil && slices.Contains(Failures, pending.Reason) {
		return pending
	}
	return nil
}

// absentDependant returns a dependant that the update has stopped, and whose module or plugin is not back, or nil.
// It leaves out one whose module does not load, because afterSwapping has dealt with that.
func (p *modulePlan) absentDependant() *module {
	if p.failedDependant() != nil {
		return nil // What depends on that one cannot come back either.
	}
	for _, m := range p.stoppedDependants() {
		if p.isExpectedBack(m) && !p.hasReadyLabelsOf(m) {
			return m
		}
	}
	return nil
}

// isExpectedBack reports whether a dependant is still meant for the node.
func (np *NodePlan) isExpectedBack(m *module) bool {
	if m.mayHaveLoader() {
		return np.NMC.Spec.Find(m.ref) != nil && !np.isRefusedAsDenied(m)
	}
	isSelected := m.DeletionTimestamp == nil && mapping.Selects(m.selector, np.Node.Labels)
	return isSelected && m.hasPlugin() && np.hasVersionsFor(m)
}

// hasVersionsFor reports whether the bases on the node have the versions that a Module selects.
func (np *NodePlan) hasVersionsFor(m *module) bool {
	return !slices.ContainsFunc(m.dependencies, func(d dependency) bool {
		actual, found := np.Node.Labels[d.label]
		return found && actual != d.value
	})
}

// hasReadyLabelsOf reports whether the Node has the labels of a Module's kernel module and of its plugin.
func (np *NodePlan) hasReadyLabelsOf(m *module) bool {
	labels := np.Node.Labels
	if _, isLoaded := labels[m.readyLabel]; !isLoaded && m.mayHaveLoader() {
		return false
	}
	// If the node is on an older version, that version may have no plugin.
	needsPlugin := m.hasPlugin() && labels[m.ref.VersionReadyLabel()] == m.Spec.Version()
	_, pluginIsReady := labels[m.pluginReadyLabel()]
	return !needsPlugin || pluginIsReady
}

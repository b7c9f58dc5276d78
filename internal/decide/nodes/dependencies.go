package nodes

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file has the rules for a Module that selects on the ready label of another, which is called its base.

// dependencyIsLeaving is one of the rules. A dependant stays for as long as its base does, and then goes with it.
func dependencyIsLeaving(p *modulePlan) *decision {
	base := p.leavingBase()
	if base == nil {
		return nil
	}
	message := "Module " + base.module.ref.String() + ", which this one depends on, is leaving the node"
	d := &decision{action: unload, pace: withBase, base: base, matching: base.matching, message: message}
	if d.matching {
		d.reason = v1beta1.ReasonWaitingForDependency
	}
	return d
}

// leavingBase returns the plan of a base whose entry is being removed, or nil.
func (p *modulePlan) leavingBase() *modulePlan {
	for _, d := range p.module.dependencies {
		switch other := p.planModule(d.on); {
		case p.isNewDependency(d):
		case other.action == unload && (other.stored != nil || other.entry != nil || other.unloading != nil):
			return other
		case other.base != nil && !d.on.mayHaveLoader():
			return other.base
		}
	}
	return nil
}

// dependencyIsNotComing is one of the rules.
func dependencyIsNotComing(p *modulePlan) *decision {
	for _, d := range p.module.dependencies {
		// A new dependency on a deleted Module counts as one on a Module that does not exist.
		isUnknown := d.on.DeletionTimestamp != nil && p.isNewDependency(d) && p.stored.UnselectedSince == nil
		if isUnknown || p.willHave(d) {
			continue
		}
		result := notMatching("the selector holds the label " + d.label + ", which the node is not going to get")
		if p.planModule(d.on).entry.Step() == v1beta1.StepSwapping && !p.isNewDependency(d) {
			// The base is moving to a version that this Module does not select. Its update has stopped this one.
			result.pace = alreadyStopped
		}
		return result
	}
	return nil
}

// willHave reports whether the node has, or is going to get, another Module's ready label.
// It goes by that Module's plan, because a reboot or an update takes the label away for a while.
func (p *modulePlan) willHave(d dependency) bool {
	if p.planner.Offline {
		return p.hasLabel(d.label, d.value)
	}
	other := p.planModule(d.on)
	labels := other.labels
	switch {
	case other.action == unload && !other.matching:
		return false
	case d.on.Spec == nil:
		return true // the other Module may be about to be accepted
	case !other.deserves(d.label):
		labels = other.eventualLabels()
	}
	value, found := labels[d.label]
	return found && value == d.value
}

// withoutDependency returns the decision for a selector that has the ready label of a Module that does not exist.
// If an edit has just added that label, the other Module may be the next thing that the user applies.
func (p *modulePlan) withoutDependency(label string) *decision {
	const message = "the selector holds the label %s, and its Module does not exist"
	hasLabel := func(base v1beta1.ModuleRef) bool { return slices.Contains(base.ReadyLabels(), label) }
	isNew := p.stored != nil && p.stored.UnselectedSince == nil && !slices.ContainsFunc(p.stored.DependsOn, hasLabel)
	d := because(keep, v1beta1.ReasonWaitingForDependency, message, label)
	if !isNew {
		return notMatching(d.message)
	}
	d.desired = true
	return d
}

// dependencyIsNotLoaded is one of the rules. It holds back a first load until the dependencies are ready.
// After that, the worker loads the Modules in the right order by itself.
func dependencyIsNotLoaded(p *modulePlan) *decision {
	if p.planner.Offline {
		return nil
	}
	for _, d := range p.module.dependencies {
		other := p.planModule(d.on)
		isReady := other.deserves(d.label)
		if !isReady && p.isNewDependency(d) {
			result := because(keep, v1beta1.ReasonWaitingForDependency,
				"Module %s is not ready, so the node keeps what it has", d.on.ref)
			result.desired = true
			return result
		}
		hasNoEntry := d.on.mayHaveLoader() && other.entry == nil && !other.awaitsReport()
		// An update that has begun has not counted this Module against its budget.
		delaysFirstLoad := !p.hasHadModule() && (!isReady || other.entry.Step() != "")
		if hasNoEntry || delaysFirstLoad {
			return because(unload, v1beta1.ReasonWaitingForDependency, "Module %s is not loaded", d.on.ref)
		}
	}
	return nil
}

// isNewDependency reports whether the node got the Module before an edit added this dependency.
// Ready labels are written together, so a node cannot have the dependant's without the base's in any other way.
func (p *modulePlan) isNewDependency(d dependency) bool {
	if p.stored == nil {
		return false
	}
	if d.on.mayHaveLoader() && !slices.Contains(p.stored.DependsOn, d.on.ref) {
		return true
	}
	_, hasBaseLabel := p.Node.Labels[d.label]
	return p.hasReadyLabel() && !hasBaseLabel
}

// missingDependency returns the first base whose ready label the node does not deserve, or nil.
func (p *modulePlan) missingDependency() *module {
	for _, d := range p.module.dependencies {
		if p.action != unload && !p.planModule(d.on).deserves(d.label) && !p.isNewDependency(d) {
			return d.on
		}
	}
	for _, base := range p.basesOf(p.entry) {
		if !base.deserves(base.module.readyLabel) {
			return base.module
		}
	}
	return nil
}

// basesOf returns the plans of the Modules that are unloaded only after an entry's. entry may be nil.
// They differ from those in the selector if the node keeps an entry from an earlier spec.
func (p *modulePlan) basesOf(entry *v1beta1.NodeModuleSpec) []*modulePlan {
	var bases []*modulePlan
	if p.base != nil {
		bases = append(bases, p.base)
	}
	if entry == nil {
		return bases
	}
	for _, ref := range entry.DependsOn {
		if m := p.planner.byRef[ref]; m != nil {
			bases = append(bases, p.planModule(m))
		}
	}
	return bases
}

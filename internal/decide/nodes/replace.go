package nodes

import (
	"cmp"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file makes the entry of a node that should have the latest spec.

// Failures are the reasons with which a worker says that it cannot have a config.
var Failures = []string{
	v1beta1.ReasonImagePullFailed, v1beta1.ReasonModuleNotFound, v1beta1.ReasonIncompatibleModule, v1beta1.ReasonModuleConflict,
	v1beta1.ReasonForeignModule, v1beta1.ReasonInTreeModuleInUse, v1beta1.ReasonCrashedNode, v1beta1.ReasonHostError,
	v1beta1.ReasonLoadFailed, v1beta1.ReasonRolledBack,
}

// latestEntry returns the entry for the latest spec. Where that would replace a
// module that works, the entry only asks the worker to stage it, until the node's turn.
func (p *placement) latestEntry() *v1beta1.NodeModuleSpec {
	entry := p.newEntry()
	isStored := p.old != nil && same(&p.old.Config, &p.resolved)
	if isStored && !p.hasGivenUp() {
		entry.Retry = p.old.Retry
	}
	standing := p.standing()
	switch {
	case standing == nil || same(&standing.Config, &p.resolved):
		return entry
	case isStored && p.staysBehind():
		entry.Held, entry.Retry = p.old.Held, p.old.Retry
		return entry
	}
	staged := p.reported(&p.resolved) == v1beta1.ReasonStaged
	nothingToLose := p.loaded == nil && slices.Contains(Failures, p.reported(&standing.Config))
	if staged && (nothingToLose || p.whyAtBoot() != "" && !p.module.rollout.Paused && !p.isHalted()) {
		return entry
	}
	p.swappable = staged && p.loaded != nil && p.whyAtBoot() == ""
	entry.Config, entry.Version, entry.Next, entry.Retry = standing.Config, standing.Version, &p.resolved, standing.Retry
	entry.Config.UnloadPolicy = p.resolved.UnloadPolicy
	return entry
}

func (p *placement) newEntry() *v1beta1.NodeModuleSpec {
	spec := p.module.Spec
	entry := &v1beta1.NodeModuleSpec{
		ModuleItem: v1beta1.ModuleItem{
			ModuleRef:          p.module.ref,
			ServiceAccountName: spec.ModuleLoader.ServiceAccountName,
			Tolerations:        spec.AllTolerations(),
			Version:            spec.Version(),
		},
		Config:    p.resolved,
		Retry:     p.module.retry,
		DependsOn: p.dependsOn(),
	}
	if secret := spec.ImageRepoSecret; secret != nil && secret.Name != "" {
		entry.ImageRepoSecret = secret
	}
	if p.resolved.ContainerImage != "" {
		entry.PullSecret = p.module.pullSecret
	}
	return entry
}

// standing returns what the node runs, or is about to run again after a boot. It is nil before a first load.
func (p *placement) standing() *v1beta1.NodeModuleSpec {
	switch {
	case p.loaded != nil && p.old != nil && same(&p.old.Config, &p.loaded.Config):
		return p.old
	case p.loaded != nil:
		return &v1beta1.NodeModuleSpec{ModuleItem: p.loaded.ModuleItem, Config: p.loaded.Config}
	case p.changedKernel() && p.whyAtBoot() == "" && !p.isLabelDriven():
		return p.keptEntry()
	case p.old != nil && !p.changedKernel() && (p.old.Next != nil || p.Config.Status.Find(p.module.ref) != nil):
		// An edit that cannot be pulled must not cost the node an entry that has worked.
		return p.old
	}
	return nil
}

// hasGivenUp reports whether the worker no longer tries the stored config.
func (p *placement) hasGivenUp() bool {
	return slices.Contains([]string{v1beta1.ReasonRolledBack, v1beta1.ReasonCrashedNode, v1beta1.ReasonLoadFailed}, p.reported(&p.old.Config))
}

// staysBehind reports whether a node that has the latest config in its entry, and an older one in its kernel, gets no turn.
func (p *placement) staysBehind() bool {
	sameAttempt := p.old.Retry == p.module.retry
	switch {
	case p.hasGivenUp():
		return sameAttempt
	case p.isHalted():
		return false // its next boot is not to load what failed elsewhere
	}
	return p.whyAtBoot() != "" || sameAttempt && (p.old.Held != "" || p.Node.Down)
}

// whyAtBoot says why the module is never swapped on this node, or returns "".
func (p *placement) whyAtBoot() string {
	for _, m := range p.withDependants() {
		switch {
		case m.unloadPolicy() == v1beta1.UnloadNever:
			return "the unloadPolicy of Module " + m.ref.String() + " is Never"
		case m.resolver != nil && m.rollout.Strategy == v1beta1.RolloutOnReboot:
			return "the rollout strategy of Module " + m.ref.String() + " is OnReboot"
		}
	}
	return ""
}

// withDependants returns the Module, and those on the node that a swap would unload with it.
func (p *placement) withDependants() []*module {
	modules := []*module{p.module}
	for i := 0; i < len(modules) && p.Config != nil; i++ {
		for _, m := range modules[i].dependants {
			if !slices.Contains(modules, m) && p.Config.Spec.Find(m.ref) != nil {
				modules = append(modules, m)
			}
		}
	}
	return modules
}

// isLabelDriven reports whether the user has moved the node to another version. They set the pace, and judge the failures.
func (p *placement) isLabelDriven() bool {
	version := p.module.Spec.Version()
	if p.loaded != nil {
		return p.loaded.Version != version && (p.old == nil || p.old.Version != version || !same(&p.old.Config, &p.loaded.Config))
	}
	return p.old != nil && p.old.Version != version
}

func (p *placement) isHalted() bool {
	return p.module.halt != nil && !p.isLabelDriven()
}

// isUpdated reports whether the node runs the latest module and the latest plugin.
func (p *placement) isUpdated() bool {
	if !p.matching || p.module.Spec == nil || p.module.role != "" && (p.ownPod() == nil || p.isPluginOutdated()) {
		return false
	}
	return p.module.resolver == nil || p.action == load && p.loaded != nil && same(&p.loaded.Config, &p.resolved)
}

// isBeingReplaced tells a rollout from a first load.
func (p *placement) isBeingReplaced() bool {
	return p.matching && p.isPluginOutdated() || p.entry != nil && cmp.Or(p.entry.Next != nil, p.entry.Turn != nil)
}

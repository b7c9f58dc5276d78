package nodes

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file makes a Module's entry in a node's NodeModulesConfig. The entry tells the worker which image to load.
// There is a function for each of the rules' actions: entryToLoad, entryToKeep, and entryToUnload in removal.go.

// entryToLoad returns the entry of a node that should have the latest spec.
//
// If the node has no module, afresh.go chooses its config, and the worker loads that at once.
// If the node has an older module, the entry keeps that one, and names the latest config in Next. The worker then
// stages it: it pulls and checks the image, and leaves the kernel alone. update.go decides when the two are swapped.
func (p *modulePlan) entryToLoad() *v1beta1.NodeModuleSpec {
	if p.loaded == nil {
		return p.entryToLoadAfresh()
	}
	entry := p.latestEntry()
	entry.Failed = p.failureOfLatest()
	storesLatest := p.stored != nil && loadsSame(&p.stored.Config, &p.latest)
	if storesLatest && !p.workerGaveUp() {
		entry.Retry = p.stored.Retry
	}
	switch {
	case p.runsLatest():
		return entry
	case storesLatest && p.entryStaysAhead():
		entry.Held, entry.HeldBy, entry.Retry = p.stored.Held, p.stillHeldBy(), p.stored.Retry
		return entry
	}

	mayReplace := p.isStaged(&p.latest) && len(entry.Failed) == 0
	atBoot := p.whyOnlyAtBoot() != ""
	if mayReplace && atBoot && p.pausedBy() == nil && !p.isHalted() {
		return entry // The worker loads the new config only at the next boot, so the node needs no slot.
	}
	p.swappable = mayReplace && !atBoot
	return p.withLatestAsNext(entry)
}

// withLatestAsNext changes an entry for the latest config into one that keeps the loaded config, and stages the latest.
func (p *modulePlan) withLatestAsNext(entry *v1beta1.NodeModuleSpec) *v1beta1.NodeModuleSpec {
	entry.Config, entry.Version, entry.Retry = p.loaded.Config, p.loaded.Version, ""
	if p.stored != nil && loadsSame(&p.stored.Config, &p.loaded.Config) {
		entry.Config, entry.Version, entry.Retry = p.stored.Config, p.stored.Version, p.stored.Retry
	}
	entry.Config.UnloadPolicy = p.latest.UnloadPolicy
	entry.Next = &p.latest
	return entry
}

// latestEntry returns an entry that names only the latest config.
func (p *modulePlan) latestEntry() *v1beta1.NodeModuleSpec {
	spec := p.module.Spec
	entry := &v1beta1.NodeModuleSpec{
		ModuleItem: v1beta1.ModuleItem{
			ModuleRef:          p.module.ref,
			ServiceAccountName: spec.ModuleLoader.ServiceAccountName,
			Tolerations:        spec.AllTolerations(),
			Version:            p.version,
		},
		Config:    p.latest,
		Retry:     p.module.retry,
		DependsOn: p.module.dependsOn(),
	}
	if secret := spec.ImageRepoSecret; secret != nil && secret.Name != "" {
		entry.ImageRepoSecret = secret
	}
	if p.latest.ContainerImage != "" {
		entry.PullSecret = p.module.pullSecret
	}
	return entry
}

// workerGaveUp reports whether the worker has stopped trying to load the stored config.
func (p *modulePlan) workerGaveUp() bool {
	final := []string{v1beta1.ReasonRolledBack, v1beta1.ReasonCrashedNode, v1beta1.ReasonLoadFailed}
	return slices.Contains(final, p.reportedReason(&p.stored.Config))
}

// entryStaysAhead is for a node whose entry names the latest config, while its kernel still holds an older one.
// That happens after a failed swap, and while the node waits for a reboot. It reports whether the entry is left so.
// If not, the entry names the loaded config again, and the node has to stage the latest one and wait for a slot.
func (p *modulePlan) entryStaysAhead() bool {
	sameAttempt := p.stored.Retry == p.module.retry
	switch {
	case p.workerGaveUp():
		return sameAttempt
	case p.isHalted():
		return false // the node's next boot must not load what has failed elsewhere
	}
	return p.whyOnlyAtBoot() != "" || sameAttempt && (p.isStillHeld() || p.Node.Down)
}

// isStillHeld reports whether what made the last update give up is still there.
// If that was a module in use, the worker reports the config as staged once the module is free.
func (p *modulePlan) isStillHeld() bool {
	if len(p.stored.HeldBy) > 0 {
		return len(p.stillHeldBy()) > 0
	}
	isFree := p.report.current && p.isStaged(&p.stored.Config) && p.stored.Step() == ""
	return p.stored.Held != "" && !isFree
}

// entryToKeep returns the entry of a node that keeps what it has, or nil if it has nothing.
func (p *modulePlan) entryToKeep() *v1beta1.NodeModuleSpec {
	entry := p.presentEntry()
	if p.module.hasLoader() && p.loaded == nil && (entry == nil || entry.StageOnly) {
		return p.entryToLoadAfresh()
	}
	if entry != nil {
		entry.UnselectedSince, entry.HeldBy, entry.StageOnly = nil, nil, entry.StageOnly && p.loaded == nil
	}
	return entry
}

// presentEntry returns a copy of the entry that the node has for its running kernel, or nil.
func (p *modulePlan) presentEntry() *v1beta1.NodeModuleSpec {
	var entry v1beta1.NodeModuleSpec
	switch {
	case p.stored != nil && !p.changedKernel():
		entry = *p.stored
	case p.loaded != nil:
		// The entry was lost with its NodeModulesConfig, so it is made again from the worker's report.
		entry = v1beta1.NodeModuleSpec{
			ModuleItem: p.loaded.ModuleItem,
			Config:     p.loaded.Config,
			PullSecret: p.module.pullSecret,
			DependsOn:  p.module.dependsOn(),
		}
	default:
		return nil
	}
	isAhead := p.loaded != nil && !loadsSame(&entry.Config, &p.loaded.Config) && entry.Step() != v1beta1.StepSwapping
	if isAhead && p.module.Spec != nil {
		// The config for the next boot is from a revision that the node should no longer get, and no halt covers it.
		entry.Config, entry.Version, entry.Held = p.loaded.Config, p.loaded.Version, ""
	}
	if p.module.hasLoader() {
		entry.Config.UnloadPolicy = p.module.unloadPolicy()
	}
	return &entry
}

// changedKernel reports whether the node runs another kernel than the one that its stored entry is for.
func (p *modulePlan) changedKernel() bool {
	if p.stored == nil || p.Node.Kernel == "" {
		return false
	}
	return p.stored.Config.KernelVersion != v1beta1.KernelVersion(p.Node.Kernel)
}

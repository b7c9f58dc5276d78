package nodes

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file makes a Module's entry in a node's NodeModulesConfig. The entry tells the worker which image to load.
// There is a function for each of the policy's actions: entryToLoad, entryToKeep and entryToUnload.

// entryToLoad returns the entry of a node that should have the latest spec.
//
// If the node has no module yet, the entry names the latest config, and the worker loads it at once.
// If the node has an older module, the entry keeps that one, and names the latest config in Next. The worker then
// stages it: it pulls and checks the image, and leaves the kernel alone. update.go decides when the two are swapped.
func (p *modulePlan) entryToLoad() *v1beta1.NodeModuleSpec {
	entry := p.latestEntry()
	storesLatest := p.stored != nil && loadsSame(&p.stored.Config, &p.latest)
	if storesLatest && !p.workerGaveUp() {
		entry.Retry = p.stored.Retry
	}
	running := p.runningEntry()
	switch {
	case running == nil || loadsSame(&running.Config, &p.latest):
		return entry
	case storesLatest && p.entryStaysAhead():
		entry.Held, entry.Retry = p.stored.Held, p.stored.Retry
		return entry
	}

	staged := p.isStaged(&p.latest)
	if staged && p.needsNoSwap(running) {
		return entry
	}
	p.swappable = staged && p.loaded != nil && p.whyOnlyAtBoot() == ""
	entry.Config, entry.Version, entry.Retry = running.Config, running.Version, running.Retry
	entry.Config.UnloadPolicy = p.latest.UnloadPolicy
	entry.Next = &p.latest
	return entry
}

// needsNoSwap reports whether the entry may name the latest config without a slot in the budget. That is so if
// the old module does not load anyway, or if the worker will load the new one only at the next boot.
func (p *modulePlan) needsNoSwap(running *v1beta1.NodeModuleSpec) bool {
	if p.loaded == nil && slices.Contains(Failures, p.reportedReason(&running.Config)) {
		return true
	}
	return p.whyOnlyAtBoot() != "" && !p.module.rollout.Paused && !p.isHalted()
}

// latestEntry returns an entry that names only the latest config.
func (p *modulePlan) latestEntry() *v1beta1.NodeModuleSpec {
	spec := p.module.Spec
	entry := &v1beta1.NodeModuleSpec{
		ModuleItem: v1beta1.ModuleItem{
			ModuleRef:          p.module.ref,
			ServiceAccountName: spec.ModuleLoader.ServiceAccountName,
			Tolerations:        spec.AllTolerations(),
			Version:            spec.Version(),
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

// runningEntry returns an entry for what the node runs now, or is about to load again after a reboot.
// It returns nil if the node has never loaded the module.
func (p *modulePlan) runningEntry() *v1beta1.NodeModuleSpec {
	switch {
	case p.loaded != nil && p.stored != nil && loadsSame(&p.stored.Config, &p.loaded.Config):
		return p.stored
	case p.loaded != nil:
		return &v1beta1.NodeModuleSpec{ModuleItem: p.loaded.ModuleItem, Config: p.loaded.Config}
	case p.changedKernel() && p.whyOnlyAtBoot() == "" && !p.followsVersionLabel():
		return p.entryToKeep()
	case p.stored == nil || p.changedKernel():
		return nil
	case p.stored.Next != nil || p.NMC.Status.Find(p.module.ref) != nil:
		// The stored entry has worked before. An edit whose image cannot be pulled must not replace it.
		return p.stored
	}
	return nil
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
	return p.whyOnlyAtBoot() != "" || sameAttempt && (p.stored.Held != "" || p.Node.Down)
}

// entryToKeep returns the entry of a node that keeps what it has, or nil if it has nothing.
func (p *modulePlan) entryToKeep() *v1beta1.NodeModuleSpec {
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
		// If the node has booted another kernel, it gets that kernel's image from the revision that it was on.
		config := p.configForNewKernel()
		if config == nil {
			return nil
		}
		entry = *p.stored
		entry.Config, entry.Next, entry.Held = *config, nil, ""
	}
	if p.module.hasLoader() {
		entry.Config.UnloadPolicy = p.module.unloadPolicy()
	}
	return &entry
}

// entryToUnload returns nil, which makes the worker unload the module, unless something has to happen first.
func (p *modulePlan) entryToUnload() *v1beta1.NodeModuleSpec {
	if p.loaded == nil || p.loaded.Config.UnloadPolicy == v1beta1.UnloadNever {
		return nil
	}
	if p.module.unloadPolicy() == v1beta1.UnloadNever {
		// The worker must learn of this policy before the entry is removed.
		return p.entryToKeep()
	}
	p.waitsForPlugin = p.stored != nil && p.blockingPod() != nil
	if p.waitsForPlugin {
		return new(*p.stored)
	}
	return nil
}

// changedKernel reports whether the node runs another kernel than the one that its stored entry is for.
func (p *modulePlan) changedKernel() bool {
	if p.stored == nil || p.Node.Kernel == "" {
		return false
	}
	return p.stored.Config.KernelVersion != v1beta1.KernelVersion(p.Node.Kernel)
}

package nodes

import (
	"cmp"
	"iter"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file chooses the config for a node that has nothing loaded: it has just joined, or rebooted, or its load
// has failed. Such a node gets the newest revision that is not known to fail. If that is an older one, the entry
// names the latest config in Next, so the node is then like any other that waits for the rollout.

// maxFallbacks is how many older revisions a node tries. One that lacks the hardware fails with all of them.
const maxFallbacks = 3

// candidate is a config that a node could load.
type candidate struct {
	config  *v1beta1.ModuleConfig
	version string
	// hasFailed is true if the config is known to have failed on other nodes.
	hasFailed bool
}

// entryToLoadAfresh returns nil if the node has to wait for a trial, or if no revision has a config for it.
func (p *modulePlan) entryToLoadAfresh() *v1beta1.NodeModuleSpec {
	failed := p.failuresHere()
	chosen, found := p.firstCandidate(failed)
	if !found {
		chosen = p.lastResort(failed)
		if p.stored == nil || len(p.stored.Failed) == 0 {
			failed = nil // With nothing else to try, there is nothing to remember.
		}
	}
	if chosen.config == nil {
		return nil
	}
	entry := p.latestEntry()
	entry.Config, entry.Version, entry.Failed = *chosen.config, chosen.version, failed
	entry.Config.UnloadPolicy = p.module.unloadPolicy()
	if entry.Config.ContainerImage != "" {
		entry.PullSecret = p.module.pullSecret
	}
	if p.action == load && !loadsSame(chosen.config, &p.latest) {
		entry.Next = &p.latest
		if chosen.version != p.version && findFailure(failed, &p.latest) == nil && p.mayCrash(&p.latest) {
			// Otherwise the node's version label would start its update as soon as it has loaded this config.
			const message = "the version in the node's label has failed on another node, so it has an earlier one"
			entry.Failed = append(failed, p.failedConfig(p.latest.Fingerprint(), v1beta1.ReasonHalted, message))
		}
	}
	if p.stores(chosen.config) && !p.workerGaveUp() {
		entry.Retry = p.stored.Retry
	}
	return p.limitToTrial(entry)
}

// stores reports whether the stored entry names a config.
func (p *modulePlan) stores(config *v1beta1.ModuleConfig) bool {
	return p.stored != nil && loadsSame(&p.stored.Config, config)
}

func (p *modulePlan) firstCandidate(failed []v1beta1.FailedConfig) (candidate, bool) {
	for c := range p.candidates() {
		if !c.hasFailed && findFailure(failed, c.config) == nil {
			return c, true
		}
	}
	return candidate{}, false
}

// candidates yields the configs that the node could load, the best first.
func (p *modulePlan) candidates() iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if own := p.ownCandidate(); own.config != nil && !yield(own) {
			return
		}
		if p.action == load && !yield(candidate{&p.latest, p.version, p.hasLatestFailed()}) {
			return
		}
		// If the user has left the node's kernel unmapped, an older revision is not what they want.
		if p.action != load && !slices.Contains(ImageFailures, p.reason) {
			return
		}
		for _, c := range p.fallbacks() {
			if !yield(c) {
				return
			}
		}
	}
}

// ownCandidate returns the config of the older revision that the node is on, if it is to stay on that revision
// until the rollout gets to it. Otherwise the result has no config.
func (p *modulePlan) ownCandidate() candidate {
	switch {
	case p.stored == nil:
		return candidate{}
	case p.changedKernel():
		return p.ownRevisionOnNewKernel()
	case p.action != load:
		return candidate{config: &p.stored.Config, version: p.stored.Version}
	case p.stores(&p.latest), p.followsVersionLabel() && !p.hasFallenBack() && p.pausedBy() == nil:
		return candidate{}
	}
	before := p.NMC.Status.Find(p.module.ref)
	hasWorked := p.stored.Next != nil || p.wasPrepared || before != nil && p.stores(&before.Config)
	if !hasWorked || p.needsOwnUpdateAfterBase() {
		return candidate{}
	}
	return candidate{config: &p.stored.Config, version: p.stored.Version}
}

// hasFallenBack reports whether the node is on an older version only because the one in its label has failed.
func (p *modulePlan) hasFallenBack() bool {
	return p.stored.Next != nil && loadsSame(p.stored.Next, &p.latest) && p.hasLatestFailed()
}

func (p *modulePlan) ownRevisionOnNewKernel() candidate {
	if p.action == load && (p.whyOnlyAtBoot() != "" || p.followsVersionLabel() || p.isOnOlderVersion()) {
		return candidate{} // This boot is the moment for the new config.
	}
	revision := p.revisionOf(p.stored.Version, &p.stored.Config)
	if revision == nil {
		return candidate{}
	}
	config := p.configFrom(revision.resolver, p.stored.Version)
	return candidate{config, p.stored.Version, p.module.hasFailed(revision.loader)}
}

// needsOwnUpdateAfterBase reports whether the stored config does not load with the base that has just been swapped in,
// and the latest one is staged.
func (p *modulePlan) needsOwnUpdateAfterBase() bool {
	isFailing := slices.Contains(Failures, p.reportedReason(&p.stored.Config))
	return isFailing && p.isStaged(&p.latest) && len(p.stored.Failed) == 0 && p.isBaseSwapping()
}

func (p *modulePlan) isBaseSwapping() bool {
	return slices.ContainsFunc(p.basesOf(p.stored), func(base *modulePlan) bool {
		return base.stored.Step() == v1beta1.StepSwapping
	})
}

// hasLatestFailed reports whether the latest config has failed on another node.
func (p *modulePlan) hasLatestFailed() bool {
	if p.mayCrash(&p.latest) {
		return true
	}
	// If the node is already pulling the image, it finds out for itself. The fault may be the other node's.
	return !p.stores(&p.latest) && p.fleetEvidence().stagingFailure(&p.latest) != ""
}

// fallbacks returns what the older revisions give for the node, apart from those that have failed.
// Revisions of the node's version come first, and then those that some node has run, each the newest first.
func (p *modulePlan) fallbacks() []candidate {
	type ranked struct {
		candidate
		rank int32
	}
	var all []ranked
	evidence := p.fleetEvidence()
	// The latest spec is among them for the sake of its earlier builds.
	latest := olderRevision{Revision{Spec: p.module.Spec}, p.module.resolver, ""}
	for _, r := range append([]olderRevision{latest}, p.module.history()...) {
		version := r.Spec.Version()
		config := p.configFrom(r.resolver, version)
		isUpgrade := p.isOnOlderVersion() && version != p.version
		if config == nil || isUpgrade || loadsSame(config, &p.latest) || p.module.hasFailed(r.loader) {
			continue
		}
		isListed := slices.ContainsFunc(all, func(other ranked) bool { return loadsSame(other.config, config) })
		if isListed || evidence.hasCrashedNode(config) {
			continue
		}
		hasWorked := evidence.isProved(config) || p.module.hasWorked(r.loader)
		rank := 2*count(version != p.version) + count(!hasWorked)
		all = append(all, ranked{candidate{config: config, version: version}, rank})
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	var best []candidate
	for _, r := range all[:min(len(all), maxFallbacks)] {
		best = append(best, r.candidate)
	}
	return best
}

// lastResort returns the config for a node on which everything has failed, or is known to.
// That is the latest, because the worker keeps trying it, and because the user needs to see why it fails.
func (p *modulePlan) lastResort(failed []v1beta1.FailedConfig) candidate {
	failure := findFailure(failed, &p.latest)
	hasCrashed := failure != nil && failure.Reason == v1beta1.ReasonCrashedNode
	hasEntry := p.stored != nil && !p.changedKernel()
	switch {
	case hasEntry && (p.action != load || hasCrashed || p.mayCrash(&p.latest)):
		return candidate{config: &p.stored.Config, version: p.stored.Version}
	case p.action == load:
		return candidate{config: &p.latest, version: p.version}
	}
	return candidate{}
}

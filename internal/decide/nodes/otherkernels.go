package nodes

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// This file prepares a node for the kernels that it has installed and is not running.
//
// For each of them, an entry gets the revision that the node would load if it rebooted now. For the newest, it also
// gets the one that the rollout is going to give it, so that a reboot stays safe through the update. All of that is
// planned after everything else, so it affects nothing that is loaded.

// prospect is what one revision gives for a kernel that the node is not running.
type prospect struct {
	// config is nil if the node cannot be given one, and obstacle then says why.
	config   *v1beta1.KernelConfig
	obstacle cause
	// image is set if the image has to be built or signed.
	image v1beta1.ImageKey
}

// isAbsent reports whether the revision has nothing for the kernel, as opposed to an image that is not made yet.
func (c *prospect) isAbsent() bool {
	return c.config == nil && c.image == v1beta1.ImageKey{}
}

// nextBootPlan is the part of a modulePlan that concerns the node's next boot.
type nextBootPlan struct {
	loadAtBoot bool
	// otherKernels starts as what the stored entry has.
	otherKernels []v1beta1.KernelConfig
	// imagesAhead have to be built or signed for the other kernels.
	imagesAhead []v1beta1.ImageKey
	// obstacle says why the Module has no config for the node's newest kernel.
	obstacle cause
}

func (n *nextBootPlan) configsFor(release string) []v1beta1.KernelConfig {
	return (&v1beta1.NodeModuleSpec{OtherKernels: n.otherKernels}).ConfigsFor(release)
}

// readStored sets p.stored to the Module's entry as the worker reads it on the running kernel.
// It moves the fields for the next boot to p.nextBoot, so the rest of the plan never sees a change in them.
func (p *modulePlan) readStored() {
	written := p.NMC.Spec.Find(p.module.ref)
	p.stored = written.OnKernel(p.Node.Kernel)
	p.wasPrepared = p.stored != written
	if p.stored == nil || !p.stored.LoadAtBoot && len(p.stored.OtherKernels) == 0 {
		return
	}
	p.nextBoot = nextBootPlan{loadAtBoot: p.stored.LoadAtBoot, otherKernels: p.stored.OtherKernels}
	p.stored = new(*p.stored)
	p.stored.LoadAtBoot, p.stored.OtherKernels = false, nil
}

// completeEntry returns the entry as it is to be written.
func (p *modulePlan) completeEntry() v1beta1.NodeModuleSpec {
	entry := *p.entry
	entry.LoadAtBoot, entry.OtherKernels = p.nextBoot.loadAtBoot, p.nextBoot.otherKernels
	return entry
}

// planNextBoot is called when all Modules are planned. A node that is losing a Module keeps what it has prepared,
// because the user may yet correct a mistake.
func (np *NodePlan) planNextBoot() {
	for _, p := range np.modulePlans {
		if p.module.hasLoader() && !p.isLeaving() {
			p.nextBoot.loadAtBoot = p.module.Spec.ModuleLoader.LoadAtBoot
		}
	}
	for _, p := range np.modulePlans {
		if p.nextBoot.loadAtBoot && p.entry != nil {
			p.loadBasesAtBoot()
		}
	}
	// Until the worker has reported in this boot, it is not known which kernels are installed.
	if !np.report.thisBoot {
		return
	}
	for _, p := range np.modulePlans {
		if p.module.hasLoader() && p.matching && !p.isLeaving() {
			p.planOtherKernels()
		}
	}
}

func (p *modulePlan) loadBasesAtBoot() {
	for _, base := range p.basesOf(p.entry) {
		if !base.nextBoot.loadAtBoot {
			base.nextBoot.loadAtBoot = true
			base.loadBasesAtBoot()
		}
	}
}

func (p *modulePlan) planOtherKernels() {
	releases := p.report.NextBoot.NewerKernels
	if previous := p.report.NextBoot.PreviousKernel; previous != "" && p.nextBoot.loadAtBoot {
		releases = append([]string{previous}, releases...)
	}
	stored := p.nextBoot
	p.nextBoot.otherKernels = nil
	for _, release := range releases {
		configs, obstacle := p.chooseConfigs(release, stored.configsFor(release))
		if release == p.NewestKernel() {
			p.nextBoot.obstacle = obstacle
		} else {
			configs = configs[:min(len(configs), 1)] // That keeps the NodeModulesConfig small.
		}
		p.nextBoot.otherKernels = append(p.nextBoot.otherKernels, configs...)
	}
}

// chooseConfigs returns at most two configs for a kernel. If there is none, it says why.
// While the first one's image is being made again, the node keeps the configs that it has, which are given as stored.
func (p *modulePlan) chooseConfigs(release string, stored []v1beta1.KernelConfig) ([]v1beta1.KernelConfig, cause) {
	latest := p.latestProspect(release)
	own := latest
	if revision := p.heldOn(); revision != nil {
		if held := p.prospectOf(revision.resolver, p.entry.Version, release); !held.isAbsent() {
			own = held
		}
	}
	for _, image := range []v1beta1.ImageKey{own.image, latest.image} {
		if image != (v1beta1.ImageKey{}) {
			p.nextBoot.imagesAhead = append(p.nextBoot.imagesAhead, image)
		}
	}
	switch {
	case own.isAbsent():
		return nil, own.obstacle
	case own.config == nil:
		return stored, own.obstacle
	case latest.config == nil, loadsSame(&own.config.Config, &latest.config.Config):
		return []v1beta1.KernelConfig{*own.config}, cause{}
	}
	return []v1beta1.KernelConfig{*own.config, *latest.config}, cause{}
}

// latestProspect is for the newest revision of the version that the node should have.
func (p *modulePlan) latestProspect(release string) prospect {
	if !p.isOnOlderVersion() {
		return p.prospectOf(p.module.resolver, p.version, release)
	}
	if revision := p.revisionOf(p.version, &p.latest); revision != nil {
		return p.prospectOf(revision.resolver, p.version, release)
	}
	return prospect{obstacle: p.waitingForVersionLabel()}
}

// heldOn returns the older revision that the node's entry is from, or nil.
func (p *modulePlan) heldOn() *olderRevision {
	if p.entry == nil || p.action == load && p.entry.Next == nil {
		return nil
	}
	return p.revisionOf(p.entry.Version, &p.entry.Config)
}

func (p *modulePlan) prospectOf(resolver *mapping.Resolver, version, release string) prospect {
	match := resolver.Match(release, p.Node.Labels)
	if match.Err != nil {
		return prospect{obstacle: whyUnmapped(release, match.Err)}
	}
	config := match.ConfigOn(p.Node.Platform)
	config.UnloadPolicy = p.module.unloadPolicy()
	var result prospect
	if match.Recipe != nil {
		if p.isNameTakenByLatest(match) {
			return prospect{obstacle: cause{v1beta1.ReasonImageConflict, "for kernel " + release +
				", the node's revision and the latest one both build " + config.ContainerImage}}
		}
		result.image = match.Key(p.Node.Platform)
		image := p.module.imageStatus(result.image)
		if image.State == v1beta1.ImageReady {
			config = pinned(config, &image)
		} else if !mayPullUnchecked(match, &image) {
			result.obstacle = p.module.whyNoImage(result.image, &image)
			return result
		}
	}
	// The node would load the config at its boot, before the hooks could keep it from doing so.
	if resolver == p.module.resolver && p.module.halts(&config) || p.fleetEvidence().hasCrashedNode(&config) {
		return prospect{obstacle: cause{v1beta1.ReasonHalted,
			"the image for kernel " + release + " is not given to any more nodes; " + HowToEndHalt(p.module.ref)}}
	}
	result.config = &v1beta1.KernelConfig{Config: config, Version: version}
	return result
}

// isNameTakenByLatest reports whether an older revision would push its image over that of the latest.
func (p *modulePlan) isNameTakenByLatest(match *mapping.Match) bool {
	latest := p.module.resolver.Match(match.Release, p.Node.Labels)
	if latest.Err != nil || match.InStore() || latest.Config.ContainerImage != match.Config.ContainerImage {
		return false
	}
	return latest.Key(p.Node.Platform) != match.Key(p.Node.Platform)
}

// withImagesAhead adds the images for other kernels to those that the nodes need now. An image that is needed now
// comes first: another one gets neither its place in the status, nor its name in the registry.
func (m *module) withImagesAhead(now []v1beta1.ImageKey, plans []*modulePlan) []v1beta1.ImageKey {
	keys := slices.Clone(now)
	for _, p := range plans {
		for _, key := range p.nextBoot.imagesAhead {
			takesName := func(other v1beta1.ImageKey) bool {
				isShared := other.Image == key.Image && !mapping.IsStoreRepository(key.Image)
				return isShared && m.imageStatus(other).State != v1beta1.ImageReady
			}
			if len(keys) < maxImages && !slices.Contains(keys, key) && !slices.ContainsFunc(now, takesName) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

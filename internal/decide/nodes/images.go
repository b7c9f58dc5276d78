package nodes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/oci"
)

// This file lists the images that have to be built or signed for the nodes, and holds a node back until its image
// is ready. The list is the Module's status.images. The images hook reads it, and decide/images starts the Jobs.

// maxImages keeps a Module's status small.
const maxImages = 64

// imageIsComing are the reasons of a node that will get the latest spec without anybody's help.
var imageIsComing = []string{v1beta1.ReasonCheckingImage, v1beta1.ReasonBuilding, v1beta1.ReasonSigning}

// imageToMake returns the node's image, if the latest spec builds or signs it. It does so even if the node is waiting
// for something else, so that the image is ready when that wait ends.
func (p *modulePlan) imageToMake() (key v1beta1.ImageKey, found bool) {
	if !p.module.hasLoader() || p.Node.Kernel == "" {
		return v1beta1.ImageKey{}, false
	}
	match := p.module.resolver.Match(p.Node.Kernel, p.Node.Labels)
	if match.Err != nil || match.Recipe == nil {
		return v1beta1.ImageKey{}, false
	}
	return match.Key(p.Node.Platform), true
}

// olderImageToMake returns the image of an older revision that the node is to load, if that is built from source for
// the store. Such a revision has all the inputs, and nobody else could supply its image.
func (p *modulePlan) olderImageToMake(config *v1beta1.ModuleConfig) (key v1beta1.ImageKey, found bool) {
	image := config.ContainerImage
	if !strings.HasPrefix(image, oci.StoreHost+"/") || p.loaded != nil && p.loaded.Config.ContainerImage == image {
		return v1beta1.ImageKey{}, false
	}
	for _, r := range p.module.history() {
		match := r.resolver.Match(p.Node.Kernel, p.Node.Labels)
		if match.InStore() && match.ConfigOn(p.Node.Platform).ContainerImage == image {
			return match.Key(p.Node.Platform), true
		}
	}
	return v1beta1.ImageKey{}, false
}

// waitForOlderImage is waitForBuiltImage for a node whose label names an older version.
func (p *modulePlan) waitForOlderImage() *decision {
	key, found := p.olderImageToMake(&p.latest)
	if image := p.module.imageStatus(key); found && image.State != v1beta1.ImageReady {
		return p.waitFor(key, &image)
	}
	return nil
}

// waitForBuiltImage is one of the rules. It holds a node back while its image is being built or signed.
// When the image is ready, the rule pins the latest config to that build.
func waitForBuiltImage(p *modulePlan) *decision {
	key, found := p.imageToMake()
	switch {
	case p.planner.Offline:
		return nil
	case p.isOnOlderVersion():
		return p.waitForOlderImage()
	case !found:
		return nil
	}
	image := p.module.imageStatus(key)
	if p.mayPullLatestUnchecked(&image) || p.runsLostBuild(key, &image) {
		return nil
	}
	// While the image is being built again, a new node gets the previous build, which the other nodes have.
	usesPreviousBuild := image.Digest != "" && !p.hasHadModule()
	if image.State == v1beta1.ImageReady || usesPreviousBuild {
		p.pinTo(&image)
		return nil
	}
	return p.waitFor(key, &image)
}

func (p *modulePlan) waitFor(key v1beta1.ImageKey, image *v1beta1.ImageStatus) *decision {
	why := p.module.whyNoImage(key, image)
	return &decision{action: keep, matching: true, desired: true, reason: why.reason, message: why.message}
}

// whyNoImage is for an image that is not ready.
func (m *module) whyNoImage(key v1beta1.ImageKey, image *v1beta1.ImageStatus) cause {
	if image.Recipe == "" && len(m.Status.Images) >= maxImages {
		return cause{v1beta1.ReasonLimitExceeded, fmt.Sprintf(
			"a Module may build or sign %d images, and its nodes need more; split it into several Modules", maxImages)}
	}
	return cause{cmp.Or(image.State, v1beta1.ReasonCheckingImage),
		mapping.Describe(key) + ": " + cmp.Or(image.Message, "checking whether the registry has it")}
}

// pinTo makes the latest config name the build that an image's status records.
func (p *modulePlan) pinTo(image *v1beta1.ImageStatus) {
	if mapping.IsStoreRepository(image.Image) || !p.runsUnpinned(image.Digest) {
		p.latest = pinned(p.latest, image)
	}
}

func pinned(config v1beta1.ModuleConfig, image *v1beta1.ImageStatus) v1beta1.ModuleConfig {
	if mapping.IsStoreRepository(image.Image) {
		config.ContainerImage = mapping.StoreImage(image.ImageKey, image.Origin)
	} else {
		config.ImageDigest = image.Digest
	}
	return config
}

// runsLostBuild reports whether the node already runs the build that the store lacks, and so need not wait for it.
// It then pins the latest config to that build.
func (p *modulePlan) runsLostBuild(key v1beta1.ImageKey, image *v1beta1.ImageStatus) bool {
	if !mapping.IsStoreRepository(key.Image) || image.Digest != "" || p.loaded == nil {
		return false
	}
	lost := p.latest
	if image.WasSeen() {
		lost.ContainerImage = mapping.StoreImage(key, image.Origin)
	}
	if !loadsSame(&p.loaded.Config, &lost) {
		return false
	}
	p.latest = lost
	return true
}

// imageStatus returns what is recorded about an image, or a zero value.
func (m *module) imageStatus(key v1beta1.ImageKey) v1beta1.ImageStatus {
	images := m.Status.Images
	if i := slices.IndexFunc(images, func(s v1beta1.ImageStatus) bool { return s.ImageKey == key }); i >= 0 {
		return images[i]
	}
	return v1beta1.ImageStatus{}
}

// mayPullUnchecked reports whether the node tries the image's tag, although the hooks cannot ask the registry.
// The node may have a mirror, a login or a route that the hooks lack.
//
// If the hooks have seen the image before, the registry is only down, and the tag may hold an outdated build.
func mayPullUnchecked(match *mapping.Match, image *v1beta1.ImageStatus) bool {
	isUnchecked := image.State == v1beta1.ReasonRegistryUnreachable || image.State == v1beta1.ReasonRegistryDenied
	if !isUnchecked || image.WasSeen() || mapping.IsStoreRepository(image.Image) {
		return false
	}
	return match.Recipe.Sign == nil || match.Recipe.Sign.UnsignedImage != image.Image
}

// mayPullLatestUnchecked is mayPullUnchecked for the latest config. It is false if the node has a pinned build of it.
func (p *modulePlan) mayPullLatestUnchecked(image *v1beta1.ImageStatus) bool {
	isPinned := func(c *v1beta1.ModuleConfig) bool { return c.ContainerImage == image.Image && c.ImageDigest != "" }
	if p.stored != nil && isPinned(&p.stored.Config) || p.loaded != nil && isPinned(&p.loaded.Config) {
		return false
	}
	return mayPullUnchecked(p.module.resolver.Match(p.Node.Kernel, p.Node.Labels), image)
}

// withUncheckedImage completes the cause of a node that has tried such an image in vain.
// The user then also needs to know why the image is not being built.
func (p *modulePlan) withUncheckedImage(why cause) cause {
	if why.reason != v1beta1.ReasonImagePullFailed || p.action != load {
		return why
	}
	key, found := p.imageToMake()
	image := p.module.imageStatus(key)
	if !found || !p.mayPullLatestUnchecked(&image) {
		return why
	}
	return cause{image.State, fmt.Sprintf("image %s for kernel %s is not made: %s; the node has tried it too: %s",
		key.Image, key.Kernel, image.Message, why.message)}
}

// runsUnpinned reports whether the node has already loaded that image by its tag, as KMM does.
// Adding the digest to such an entry would reload the module.
func (p *modulePlan) runsUnpinned(digest string) bool {
	return p.runsLatest() && (p.loaded.ImageDigest == "" || p.loaded.ImageDigest == digest)
}

func imagesToMake(plans []*modulePlan) []v1beta1.ImageKey {
	var keys []v1beta1.ImageKey
	add := func(key v1beta1.ImageKey, found bool) {
		if found && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for _, p := range plans {
		if !p.matching {
			continue
		}
		add(p.imageToMake())
		if p.isOnOlderVersion() {
			add(p.olderImageToMake(&p.latest))
		} else if p.entry != nil && p.entry.Config.ContainerImage != p.latest.ContainerImage {
			add(p.olderImageToMake(&p.entry.Config))
		}
	}
	return keys
}

// ImagesFor returns the status.images that has just the required images, each with what is recorded about it.
func ImagesFor(required []v1beta1.ImageKey, recorded []v1beta1.ImageStatus, limit int) []v1beta1.ImageStatus {
	var images []v1beta1.ImageStatus
	for _, key := range required {
		images = append(images, recordedImage(key, recorded))
	}
	sortKey := func(s *v1beta1.ImageStatus) string {
		return strings.Join([]string{s.Image, s.Kernel, s.Architecture, s.Recipe, s.Distribution}, " ")
	}
	slices.SortFunc(images, func(a, b v1beta1.ImageStatus) int { return strings.Compare(sortKey(&a), sortKey(&b)) })
	if len(images) <= limit {
		return images
	}
	// Nodes may have loaded the images that have a digest, so those are the last to be left out.
	slices.SortStableFunc(images, func(a, b v1beta1.ImageStatus) int {
		return cmp.Compare(count(a.Digest == ""), count(b.Digest == ""))
	})
	return images[:limit]
}

// recordedImage returns what is recorded about an image. If its recipe has changed, only what it was made from
// is kept. That says that the name is taken, and whether the user has since asked to overwrite a prebuilt image.
func recordedImage(key v1beta1.ImageKey, recorded []v1beta1.ImageStatus) v1beta1.ImageStatus {
	image := v1beta1.ImageStatus{ImageKey: key}
	for _, old := range recorded {
		if old.ImageKey == key {
			return old
		}
		old.Recipe = key.Recipe
		if old.ImageKey == key && !mapping.IsStoreRepository(key.Image) {
			image.Origin, image.Prebuilt, image.PrebuiltAtTrigger = old.Origin, old.Prebuilt, old.PrebuiltAtTrigger
		}
	}
	return image
}

// AllReady reports whether the registry has every image.
func AllReady(images []v1beta1.ImageStatus) bool {
	return !slices.ContainsFunc(images, func(s v1beta1.ImageStatus) bool { return s.State != v1beta1.ImageReady })
}

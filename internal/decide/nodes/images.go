package nodes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file holds a node back until its image is built and signed, and says which images are wanted.

// maxImages keeps a Module's status small.
const maxImages = 64

// wantedImage also serves a node that waits for something else, so that the image is there when the wait ends.
func (p *placement) wantedImage() (v1beta1.ImageKey, bool) {
	if p.module.resolver == nil || p.Node.Kernel == "" {
		return v1beta1.ImageKey{}, false
	}
	match := p.module.resolver.Match(p.Node.Kernel, p.Node.Labels)
	if match.Err != nil || match.Recipe == nil {
		return v1beta1.ImageKey{}, false
	}
	return match.Key(p.Node.Architecture), true
}

func imageIsNotReady(p *placement) *verdict {
	key, made := p.wantedImage()
	if !made || p.planner.TrustLabels {
		return nil
	}
	var image v1beta1.ImageStatus
	if i := slices.IndexFunc(p.module.Status.Images, func(s v1beta1.ImageStatus) bool { return s.ImageKey == key }); i >= 0 {
		image = p.module.Status.Images[i]
	}
	// While a Dockerfile is built again, a new node gets what the others have.
	if image.State == v1beta1.ImageReady || image.Digest != "" && !p.isPresent() {
		if !p.runsUnpinned(image.Digest) {
			p.resolved.ImageDigest = image.Digest
		}
		return nil
	}
	v := because(keep, cmp.Or(image.State, v1beta1.ReasonCheckingImage), "image %s for kernel %s: %s", key.Image, key.Kernel, cmp.Or(image.Message, "the registry is being asked"))
	if image.Recipe == "" && len(p.module.Status.Images) >= maxImages {
		v = because(keep, v1beta1.ReasonLimitExceeded, "a Module may build or sign %d images", maxImages)
	}
	v.desired = true
	return v
}

// runsUnpinned reports whether the node has loaded that very image by its name, as under KMM. Pinning it would reload it.
func (p *placement) runsUnpinned(digest string) bool {
	return p.loaded != nil && same(&p.loaded.Config, &p.resolved) && (p.loaded.ImageDigest == "" || p.loaded.ImageDigest == digest)
}

func wantedImages(placements []*placement) []v1beta1.ImageKey {
	var keys []v1beta1.ImageKey
	for _, p := range placements {
		if key, made := p.wantedImage(); made && p.matching && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// ImagesFor returns the list of a status in which just these images are wanted. An image whose
// recipe has changed starts anew, but remembers its origin: that alone tells an outdated image from a prebuilt one.
func ImagesFor(wanted []v1beta1.ImageKey, recorded []v1beta1.ImageStatus, limit int) []v1beta1.ImageStatus {
	var images []v1beta1.ImageStatus
	for _, key := range wanted {
		image := v1beta1.ImageStatus{ImageKey: key}
		for _, old := range recorded {
			if old.ImageKey == key {
				image = old
				break
			}
			if old.Recipe = key.Recipe; old.ImageKey == key {
				image.Origin = old.Origin
			}
		}
		images = append(images, image)
	}
	order := func(s *v1beta1.ImageStatus) string {
		return strings.Join([]string{s.Image, s.Kernel, s.Architecture, s.Recipe}, " ")
	}
	slices.SortFunc(images, func(a, b v1beta1.ImageStatus) int { return strings.Compare(order(&a), order(&b)) })
	if len(images) > limit {
		// Those that nodes may have loaded keep their room.
		slices.SortStableFunc(images, func(a, b v1beta1.ImageStatus) int { return cmp.Compare(count(a.Digest == ""), count(b.Digest == "")) })
	}
	return images[:min(len(images), limit)]
}

// AllReady reports whether the registry has every image.
func AllReady(images []v1beta1.ImageStatus) bool {
	return !slices.ContainsFunc(images, func(s v1beta1.ImageStatus) bool { return s.State != v1beta1.ImageReady })
}

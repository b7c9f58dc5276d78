// Package images decides which images to build or sign, and with which Jobs. It does no I/O and reads no clock.
package images

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/kmod"
	"github.com/kernelmodules/kernel-modules/internal/oci"
)

// Subject is a spec whose images are made, and the object that its Jobs and their events belong to.
type Subject struct {
	Owner corev1.ObjectReference
	// Module gives the variables their values.
	Module v1beta1.ModuleRef
	// Namespace has the Jobs, and the ConfigMaps and Secrets that the spec names.
	Namespace string
	Spec      *v1beta1.ModuleSpec
}

// Want is one image that a subject needs.
type Want struct {
	*Subject
	Match *mapping.Match
	// Recorded names the image, and has what was last known of it.
	Recorded v1beta1.ImageStatus

	Dockerfile string
	// Unread says why the Dockerfile is not known.
	Unread error
	// Trial is true if the image is to be made and looked into, and not pushed.
	Trial bool
}

// Wants returns a Want for each of the images that the subject's spec still gives.
func (s *Subject) Wants(images []v1beta1.ImageStatus) []*Want {
	if s.Spec == nil || s.Spec.ModuleLoader == nil {
		return nil
	}
	resolver := mapping.NewResolver(s.Module, s.Spec)
	var wants []*Want
	for _, image := range images {
		matches := resolver.Matches(image.Kernel)
		if i := slices.IndexFunc(matches, func(m *mapping.Match) bool {
			return m.Err == nil && m.Recipe != nil && m.Key(image.Architecture) == image.ImageKey
		}); i >= 0 {
			wants = append(wants, &Want{Subject: s, Match: matches[i], Recorded: image})
		}
	}
	return wants
}

// Origin returns what the image is to be made from. The Module's name is no part of it, so that Modules can share a build.
func (w *Want) Origin() v1beta1.ImageOrigin {
	var origin v1beta1.ImageOrigin
	recipe := w.Match.Recipe
	switch {
	case recipe.Build == nil:
	case w.Unread != nil:
		origin.Build = w.Recorded.Origin.Build
	default:
		origin.Build = mapping.Hash(recipe.BuildInputs(), w.Dockerfile, w.Recorded.Kernel, w.Recorded.Architecture)
	}
	if recipe.Sign != nil {
		origin.Sign = mapping.Hash(recipe.SignInputs(), w.Recorded.Architecture)
	}
	return origin
}

// Accepts reports whether an image of that origin will do.
func (w *Want) Accepts(origin v1beta1.ImageOrigin) bool {
	wanted := w.Origin()
	return (wanted.Build == "" || wanted.Build == origin.Build) && (wanted.Sign == "" || wanted.Sign == origin.Sign)
}

// IsMet reports whether the image was ready, and is still the one to have.
func (w *Want) IsMet() bool {
	return w.Recorded.State == v1beta1.ImageReady && w.Accepts(w.Recorded.Origin)
}

// Final is where nodes pull the image from.
func (w *Want) Final() oci.Location {
	config := &w.Match.Config
	return oci.Location{Image: config.ContainerImage, TLS: v1beta1.TLSOptions{Insecure: config.InsecurePull, InsecureSkipTLSVerify: config.InsecureSkipTLSVerify}}
}

// Unsigned is where a build waits to be signed.
func (w *Want) Unsigned() oci.Location {
	at := w.Final()
	name, _, _ := strings.Cut(at.Image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name = name[:colon]
	}
	at.Image = name + ":unsigned-" + mapping.Hash(at.Image, w.Origin().Build)
	return at
}

// Pinned returns a location with a digest.
func Pinned(at oci.Location, digest string) oci.Location {
	at.Image = (&v1beta1.ModuleConfig{ContainerImage: at.Image, ImageDigest: digest}).Reference()
	return at
}

// Expectation is what the image has to be able to do.
func (w *Want) Expectation() *kmod.Expectation {
	return &kmod.Expectation{Modprobe: w.Match.Config.Modprobe, Kernel: w.Recorded.Kernel, Architecture: w.Recorded.Architecture}
}

// Rival returns the want that holds the image's name, if making this one would take its image away.
// all has the oldest first, and need not have w.
func (w *Want) Rival(all []*Want) *Want {
	claim := func(other *Want) (strength int) {
		for _, has := range []bool{other.Recorded.Digest != "" || other.Recorded.Origin != v1beta1.ImageOrigin{}, other.Match.Recipe.Sign != nil, other.Recorded.State == v1beta1.ReasonBuilding || other.Recorded.State == v1beta1.ReasonSigning} {
			if strength *= 2; has {
				strength++
			}
		}
		return strength
	}
	var holder *Want
	for _, other := range all {
		if other.Recorded.Image == w.Recorded.Image && (holder == nil || claim(other) > claim(holder)) {
			holder = other
		}
	}
	if holder == nil || holder.Accepts(w.Origin()) {
		return nil
	}
	return holder
}

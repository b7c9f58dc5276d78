// Package images decides when an image is built or signed, and makes the Job that does it.
//
// decide/nodes lists the images that a Module's nodes need in the Module's status.images. For each of them,
// Situation.Decide looks at the registry and at the earlier Jobs, and says whether to start a Job.
package images

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/kmod"
	"github.com/kernelmodules/kernel-modules/internal/oci"
)

// Subject is a spec whose images are to be made, and the object that owns the Jobs.
type Subject struct {
	// Owner is a Module, a PreflightValidation or a ManagedClusterModule.
	Owner corev1.ObjectReference
	// Module gives the variables MOD_NAME and MOD_NAMESPACE their values.
	Module v1beta1.ModuleRef
	// Namespace has the Jobs, and the ConfigMaps and Secrets that the spec names.
	Namespace string
	Spec      *v1beta1.ModuleSpec
	// CompletedTrigger is the last imageRebuildTriggerGeneration for which all images were ready, or 0.
	CompletedTrigger int64
	// IsOlder is true if Spec is an older revision that a node is held on.
	IsOlder bool
}

// Required is one image that a subject needs.
type Required struct {
	*Subject
	Match *mapping.Match
	// Recorded names the image, and holds what was last known about it.
	Recorded v1beta1.ImageStatus

	Dockerfile string
	// DockerfileErr says why the Dockerfile could not be read.
	DockerfileErr error
	// DryRun is true if the image is only to be made and checked, and not pushed.
	DryRun bool
}

// RequiredImages returns those of the recorded images that the subject's spec still asks for.
func (s *Subject) RequiredImages(recorded []v1beta1.ImageStatus) []*Required {
	if s.Spec == nil || s.Spec.ModuleLoader == nil {
		return nil
	}
	resolver := mapping.NewResolver(s.Module, s.Spec)
	var required []*Required
	for _, image := range recorded {
		platform := mapping.PlatformOf(image.ImageKey)
		for _, match := range resolver.Matches(image.Kernel) {
			if match.Err == nil && match.Recipe != nil && match.Key(platform) == image.ImageKey {
				required = append(required, &Required{Subject: s, Match: match, Recorded: image})
				break
			}
		}
	}
	return required
}

// HasRecipe reports whether the spec says how to build or sign the image.
func (r *Required) HasRecipe() bool {
	return r.Match.Recipe != nil && len(r.stages()) > 0
}

// Origin returns hashes of what the image must be made from.
func (r *Required) Origin() v1beta1.ImageOrigin {
	origin := r.Match.Recipe.Origin(r.Recorded.ImageKey, r.Dockerfile)
	if r.DockerfileErr != nil {
		origin.Build = r.Recorded.Origin.Build
	}
	return origin
}

// Accepts reports whether an image with that origin is up to date.
//
// An older revision's image is made only if it is absent, because its Dockerfile may since have been edited for a
// newer revision. In the store, another origin is another name, so nothing is overwritten there.
func (r *Required) Accepts(origin v1beta1.ImageOrigin) bool {
	if r.IsOlder && !r.Match.InStore() {
		return true
	}
	needed := r.Origin()
	return (needed.Build == "" || needed.Build == origin.Build) && (needed.Sign == "" || needed.Sign == origin.Sign)
}

// IsReady reports whether the image is recorded as ready, and is still up to date.
func (r *Required) IsReady() bool {
	return r.Recorded.State == v1beta1.ImageReady && r.Accepts(r.Recorded.Origin)
}

// Final returns where nodes pull the image from.
func (r *Required) Final() oci.Location {
	if r.Match.InStore() {
		return r.inStore(r.Origin())
	}
	config := &r.Match.Config
	tls := v1beta1.TLSOptions{Insecure: config.InsecurePull, InsecureSkipTLSVerify: config.InsecureSkipTLSVerify}
	return oci.Location{Image: config.ContainerImage, TLS: tls}
}

func (r *Required) inStore(origin v1beta1.ImageOrigin) oci.Location {
	return oci.Location{Image: mapping.StoreImage(r.Recorded.ImageKey, origin)}
}

// Unsigned returns where a build pushes an image that has yet to be signed. That is another tag in the same repository.
func (r *Required) Unsigned() oci.Location {
	if r.Match.InStore() {
		return r.inStore(v1beta1.ImageOrigin{Build: r.Origin().Build})
	}
	at := r.Final()
	name, _, _ := strings.Cut(at.Image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name = name[:colon]
	}
	at.Image = name + ":unsigned-" + mapping.Hash(at.Image, r.Origin().Build)
	return at
}

// Pinned adds a digest to a location.
func Pinned(at oci.Location, digest string) oci.Location {
	at.Image = (&v1beta1.ModuleConfig{ContainerImage: at.Image, ImageDigest: digest}).Reference()
	return at
}

// Expectation returns what a node would have to load from the image.
func (r *Required) Expectation() *kmod.Expectation {
	return &kmod.Expectation{
		Modprobe:     r.Match.Config.Modprobe,
		Kernel:       r.Recorded.Kernel,
		Architecture: r.Recorded.Architecture,
	}
}

// NameOwner returns the required image that would be overwritten if this one were pushed, or nil if there is none.
// all has the oldest Module's images first, and need not include r.
func (r *Required) NameOwner(all []*Required) *Required {
	if r.Match.InStore() {
		return nil // There, each origin has its own name.
	}
	var owner *Required
	for _, other := range all {
		if other.Recorded.Image == r.Recorded.Image && (owner == nil || other.priority() > owner.priority()) {
			owner = other
		}
	}
	if owner == nil || owner.Accepts(r.Origin()) {
		return nil
	}
	return owner
}

// priority decides which of several images gets a name that they all ask for. Each condition outweighs those after it.
func (r *Required) priority() int {
	priority := 0
	if r.Recorded.WasSeen() {
		priority += 4
	}
	if r.Match.Recipe.Sign != nil {
		priority += 2
	}
	if r.Recorded.State == v1beta1.ReasonBuilding || r.Recorded.State == v1beta1.ReasonSigning {
		priority++
	}
	return priority
}

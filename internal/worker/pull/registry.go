package pull

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

// registrySource is an image's registry, together with the mirrors that the node's containerd has for it.
type registrySource struct {
	puller  *Puller
	request *imagecache.Request
	logins  []credentials.Login
}

// find asks each endpoint for the image's manifest until one has it.
func (s *registrySource) find(ctx context.Context, ref name.Reference) (*foundImage, error) {
	endpoints, err := endpointsFor(s.puller.HostRoot, ref.Context().RegistryStr(), s.request)
	if err != nil {
		return nil, err
	}
	_, byDigest := ref.(name.Digest)
	var failures []string
	var skipped []*endpoint
	for i, e := range endpoints {
		if !e.canResolve && !byDigest {
			skipped = append(skipped, e)
			continue
		}
		manifest, err := s.getManifest(ctx, e, ref)
		if err != nil {
			failures = append(failures, e.explain(err))
			continue
		}
		// The layers may come from any endpoint that has not failed, even one that is not trusted to resolve tags.
		return s.found(ctx, ref, manifest, e, slices.Concat(skipped, endpoints[i:])), nil
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

// found describes the image whose manifest came from the endpoint resolver, with a copy for each of the candidates.
func (s *registrySource) found(
	ctx context.Context, ref name.Reference, manifest *remote.Descriptor, resolver *endpoint, candidates []*endpoint,
) *foundImage {
	image := &foundImage{digest: manifest.Digest.String()}
	for _, e := range candidates {
		if !e.canPull {
			continue
		}
		image.copies = append(image.copies, func() ([]unpack.Layer, error) {
			if e == resolver {
				return s.layers(manifest)
			}
			sameManifest, err := s.getManifest(ctx, e, ref.Context().Digest(image.digest))
			if err != nil {
				return nil, err
			}
			return s.layers(sameManifest)
		})
	}
	return image
}

// getManifest fetches an image's manifest from one endpoint.
func (s *registrySource) getManifest(ctx context.Context, e *endpoint, ref name.Reference) (*remote.Descriptor, error) {
	host, err := name.NewRegistry(e.url.Host)
	if err != nil {
		return nil, err
	}
	repository := host.Repo(e.repository(ref.Context().RepositoryStr()))
	var refOnHost name.Reference = repository.Tag(ref.Identifier())
	if _, byDigest := ref.(name.Digest); byDigest {
		refOnHost = repository.Digest(ref.Identifier())
	}
	var manifest *remote.Descriptor
	logins := s.authenticators(ctx, e, repository)
	err = e.connection(s.puller.Dial).Do(ctx, logins, func(options []remote.Option) (err error) {
		manifest, err = remote.Get(refOnHost, append(options, remote.WithPlatform(thisPlatform))...)
		return err
	})
	return manifest, err
}

// authenticators returns the logins to try. The Module's come before the node's, as a pod's do in containerd.
func (s *registrySource) authenticators(ctx context.Context, e *endpoint, repo name.Repository) []authn.Authenticator {
	list := registry.Authenticators(s.logins, repo)
	if e.login != (authn.AuthConfig{}) {
		list = append(list, authn.FromConfig(e.login))
	}
	return append(list, s.puller.ECR.authenticators(ctx, repo.RegistryStr())...)
}

// layers returns the layers of an image. If the manifest shows that they are too large, it downloads nothing.
func (s *registrySource) layers(descriptor *remote.Descriptor) ([]unpack.Layer, error) {
	image, err := descriptor.Image() // If the descriptor is an index, this picks the image for this platform.
	if err != nil {
		return nil, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	var layers []unpack.Layer
	limit := s.puller.Limits.ImageBytes
	remaining := limit
	for _, described := range manifest.Layers {
		remaining -= max(described.Size, 0)
		if remaining < 0 {
			return nil, fmt.Errorf("%w: it holds more than %d MiB", unpack.ErrLimit, limit>>20)
		}
		layer, err := image.LayerByDigest(described.Digest)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer.Compressed)
	}
	return layers, nil
}

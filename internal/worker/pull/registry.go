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
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

// mirrored is an image's registry, behind the mirrors that the node's containerd has for it.
type mirrored struct {
	puller  *Puller
	request *imagecache.Request
	logins  []credentials.Login
}

func (r *mirrored) find(ctx context.Context, ref name.Reference) (*found, error) {
	endpoints, err := endpointsFor(r.puller.HostRoot, ref.Context().RegistryStr(), r.request)
	if err != nil {
		return nil, err
	}
	_, byDigest := ref.(name.Digest)
	var failures []string
	var untried []*endpoint
	for i, e := range endpoints {
		if !e.resolves && !byDigest {
			untried = append(untried, e)
			continue
		}
		manifest, err := r.get(ctx, e, ref)
		if err != nil {
			failures = append(failures, e.explain(err))
			continue
		}
		image := &found{digest: manifest.Digest.String()}
		for _, other := range slices.Concat(untried, endpoints[i:]) {
			if !other.pulls {
				continue
			}
			image.copies = append(image.copies, func() ([]unpack.Layer, error) {
				if other == e {
					return r.layers(manifest)
				}
				same, err := r.get(ctx, other, ref.Context().Digest(image.digest))
				if err != nil {
					return nil, err
				}
				return r.layers(same)
			})
		}
		return image, nil
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

// get fetches a manifest, with each login in turn for as long as the answer is a refusal.
func (r *mirrored) get(ctx context.Context, e *endpoint, ref name.Reference) (*remote.Descriptor, error) {
	host, err := name.NewRegistry(e.url.Host)
	if err != nil {
		return nil, err
	}
	repository := host.Repo(e.repository(ref.Context().RepositoryStr()))
	var at name.Reference = repository.Tag(ref.Identifier())
	if _, byDigest := ref.(name.Digest); byDigest {
		at = repository.Digest(ref.Identifier())
	}
	roundTripper, err := e.transport(r.puller.Dial)
	if err != nil {
		return nil, err
	}
	var firstErr error
	for _, auth := range r.authenticators(ctx, e, repository) {
		manifest, err := remote.Get(at, remote.WithContext(ctx), remote.WithAuth(auth), remote.WithTransport(roundTripper),
			remote.WithPlatform(thisPlatform), remote.WithUserAgent("kernel-modules"))
		if err == nil {
			return manifest, nil
		}
		if firstErr == nil {
			firstErr = err
		}
		if _, answered := errors.AsType[*transport.Error](err); !answered && !errors.Is(err, errECR) {
			return nil, err
		}
	}
	return nil, firstErr
}

// authenticators puts the Module's logins before the node's, as containerd does a pod's.
func (r *mirrored) authenticators(ctx context.Context, e *endpoint, repository name.Repository) []authn.Authenticator {
	list := registry.Authenticators(r.logins, repository)
	if e.login != (authn.AuthConfig{}) {
		list = append(list, authn.FromConfig(e.login))
	}
	list = append(list, r.puller.ECR.authenticators(ctx, repository.RegistryStr())...)
	return append(list, authn.Anonymous)
}

func (r *mirrored) layers(descriptor *remote.Descriptor) ([]unpack.Layer, error) {
	image, err := descriptor.Image() // picks this platform from an index
	if err != nil {
		return nil, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	var layers []unpack.Layer
	room := r.puller.Limits.ImageBytes
	for _, described := range manifest.Layers {
		if room -= max(described.Size, 0); room < 0 {
			return nil, fmt.Errorf("%w: it holds more than %d MiB", unpack.ErrLimit, r.puller.Limits.ImageBytes>>20)
		}
		layer, err := image.LayerByDigest(described.Digest)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer.Compressed)
	}
	return layers, nil
}

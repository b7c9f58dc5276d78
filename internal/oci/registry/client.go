// Package registry is the one way in which this project reaches a container registry.
//
// Connection holds what all programs share: certificate authorities, the proxy, the rule about plain HTTP, and the
// way in which logins are tried. Explain turns its errors into messages. The hooks, the builder and the command line
// use it through Client. The worker uses it through the package pull, which adds the node's mirrors.
package registry

import (
	"context"
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/kernelmodules/kernel-modules/internal/oci"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// Client reads and writes images in their own registries, without mirrors.
type Client struct {
	oci.Network
	Logins []credentials.Login
	// Keychain is optional. Its login is tried after Logins.
	Keychain authn.Keychain
}

// Image is the image for one architecture.
type Image struct {
	v1.Image
	// Resolved is the digest to which the image's name points. If the name points to an index, it is the index's.
	Resolved string
}

// Get reads an image's manifest. The layers are fetched when they are read, which works until ctx ends.
//
// Get does not repeat a request that fails. A hook has little time, and its next run tries again anyway.
func (c *Client) Get(ctx context.Context, location oci.Location, architecture string) (*Image, error) {
	var found Image
	err := c.do(ctx, location, func(ref name.Reference, options []remote.Option) error {
		options = append(options,
			remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}),
			remote.WithRetryBackoff(remote.Backoff{Steps: 1}),
			remote.WithRetryStatusCodes())
		descriptor, err := remote.Get(ref, options...)
		if err != nil {
			return err
		}
		found.Resolved = descriptor.Digest.String()
		found.Image, err = descriptor.Image()
		return err
	})
	return &found, err
}

// Put pushes an image.
func (c *Client) Put(ctx context.Context, location oci.Location, image remote.Taggable) error {
	return c.do(ctx, location, func(ref name.Reference, options []remote.Option) error {
		return remote.Push(ref, image, options...)
	})
}

func (c *Client) do(ctx context.Context, at oci.Location, request func(name.Reference, []remote.Option) error) error {
	var nameOptions []name.Option
	if at.TLS.Insecure {
		nameOptions = append(nameOptions, name.Insecure)
	}
	ref, err := ParseReference(at.Image, nameOptions...)
	if err != nil {
		return err
	}
	logins := Authenticators(c.Logins, ref.Context())
	if c.Keychain != nil {
		if login, err := authn.Resolve(ctx, c.Keychain, ref.Context()); err == nil {
			logins = append(logins, login)
		}
	}
	connection := Connection{Network: c.Network, TLS: at.TLS}
	err = connection.Do(ctx, logins, func(options []remote.Option) error { return request(ref, options) })
	if err != nil {
		return fmt.Errorf("%s: %w", at.Image, Explain(err))
	}
	return nil
}

// ParseReference parses an image's name by the rules of the kubelet, which the validation of Modules also uses.
// The registry library's own parser refuses some names that those rules allow.
func ParseReference(image string, options ...name.Option) (name.Reference, error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return nil, fmt.Errorf("%q is not an image name: %w", image, err)
	}
	registry, err := name.NewRegistry(reference.Domain(named), options...)
	repository := registry.Repo(reference.Path(named))
	if digested, ok := named.(reference.Digested); ok {
		return repository.Digest(digested.Digest().String()), err
	}
	return repository.Tag(strings.TrimPrefix(named.String(), named.Name()+":")), err
}

// Authenticators returns the logins whose scope covers a repository.
// The scope includes the host, so a mirror never receives a login that is meant for the registry behind it.
func Authenticators(logins []credentials.Login, repository name.Repository) []authn.Authenticator {
	var list []authn.Authenticator
	for _, login := range logins {
		if login.Serves(repository.RegistryStr(), repository.RepositoryStr()) {
			list = append(list, authn.FromConfig(authn.AuthConfig{
				Username: login.Username, Password: login.Password,
				IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken,
			}))
		}
	}
	return list
}

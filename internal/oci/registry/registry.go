// Package registry reads and writes images in their own registry. The worker's pulls, which go through mirrors, are in the package pull.
package registry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/net/http/httpproxy"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// ErrPlainHTTP keeps credentials off the wire: the registry library would fall back to plain HTTP for any private address.
var ErrPlainHTTP = errors.New("plain HTTP needs registryTLS.insecure")

// Client reaches registries with one set of logins.
type Client struct {
	oci.Network
	Logins []credentials.Login
	// Keychain is tried after the logins, if it is set.
	Keychain authn.Keychain
}

// Image is one architecture's image, with the digest that its name came to, which may be an index's.
type Image struct {
	v1.Image
	Resolved string
}

// Get reads an image's manifest. Its layers are fetched as they are read, for as long as ctx lasts.
func (c *Client) Get(ctx context.Context, at oci.Location, architecture string) (*Image, error) {
	var found Image
	err := c.try(ctx, at, func(ref name.Reference, options ...remote.Option) error {
		descriptor, err := remote.Get(ref, append(options, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}),
			remote.WithRetryBackoff(remote.Backoff{Steps: 1}), remote.WithRetryStatusCodes())...)
		if err == nil {
			found.Resolved = descriptor.Digest.String()
			found.Image, err = descriptor.Image()
		}
		return err
	})
	return &found, err
}

// Put pushes an image.
func (c *Client) Put(ctx context.Context, at oci.Location, image remote.Taggable) error {
	return c.try(ctx, at, func(ref name.Reference, options ...remote.Option) error { return remote.Push(ref, image, options...) })
}

// try goes through the logins for as long as the answer is a refusal. A registry may hide a private image from the first.
func (c *Client) try(ctx context.Context, at oci.Location, do func(name.Reference, ...remote.Option) error) error {
	var options []name.Option
	if at.TLS.Insecure {
		options = append(options, name.Insecure)
	}
	ref, err := ParseReference(at.Image, options...)
	if err != nil {
		return err
	}
	authenticators := Authenticators(c.Logins, ref.Context())
	if c.Keychain != nil {
		if auth, err := authn.Resolve(ctx, c.Keychain, ref.Context()); err == nil {
			authenticators = append(authenticators, auth)
		}
	}
	var verdict error
	roundTripper := c.transport(at.TLS)
	for _, auth := range append(authenticators, authn.Anonymous) {
		err := Explain(do(ref, remote.WithContext(ctx), remote.WithAuth(auth), remote.WithTransport(roundTripper), remote.WithUserAgent("kernel-modules")))
		if err == nil {
			return nil
		}
		if verdict == nil || errors.Is(err, oci.ErrAbsent) && auth != authn.Anonymous {
			verdict = err
		}
		if !errors.Is(err, oci.ErrDenied) && !errors.Is(err, oci.ErrAbsent) {
			return fmt.Errorf("%s: %w", at.Image, err)
		}
	}
	return fmt.Errorf("%s: %w", at.Image, verdict)
}

type schemeGuard struct {
	http.RoundTripper
	allowPlain bool
}

func (g schemeGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "http" && !g.allowPlain {
		return nil, ErrPlainHTTP
	}
	return g.RoundTripper.RoundTrip(request)
}

func (c *Client) transport(options v1beta1.TLSOptions) http.RoundTripper {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(c.TrustedCA))
	proxy := httpproxy.FromEnvironment()
	if p := c.Proxy; p != nil {
		proxy = &httpproxy.Config{HTTPProxy: p.HTTPProxy, HTTPSProxy: p.HTTPSProxy, NoProxy: strings.Join(p.NoProxy, ",")}
	}
	return schemeGuard{allowPlain: options.Insecure, RoundTripper: &http.Transport{
		Proxy:           func(request *http.Request) (*url.URL, error) { return proxy.ProxyFunc()(request.URL) },
		TLSClientConfig: &tls.Config{RootCAs: roots, InsecureSkipVerify: options.InsecureSkipTLSVerify, MinVersion: tls.VersionTLS12},
	}}
}

// ParseReference reads a name as the kubelet and the validation do. The registry library's own parser refuses a few of those.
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

// Authenticators returns only the logins that name a repository's host, so a mirror never sees the registry's.
func Authenticators(logins []credentials.Login, repository name.Repository) []authn.Authenticator {
	var list []authn.Authenticator
	for _, login := range logins {
		if login.Serves(repository.RegistryStr(), repository.RepositoryStr()) {
			list = append(list, authn.FromConfig(authn.AuthConfig{
				Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken,
			}))
		}
	}
	return list
}

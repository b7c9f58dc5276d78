package pull

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
)

const (
	connectTimeout = 10 * time.Second
	// stallTimeout ends a pull that makes no progress. A pull that makes progress has no time limit.
	stallTimeout = time.Minute
)

// endpoint is one host that may serve a registry's images: a mirror, or the registry itself.
type endpoint struct {
	// url is the base of the host's API. Its path is usually /v2.
	url *url.URL
	// registry is the registry in the image's name. A mirror receives it in the query parameter "ns".
	registry string
	// canResolve is true if the host is trusted to turn a tag into a digest. canPull is true if it serves layers.
	canResolve, canPull bool
	skipVerify          bool
	caFiles             []string
	clientKeyPairs      []keyPair
	header              http.Header
	// login comes from the node's containerd configuration, and may be empty.
	login    authn.AuthConfig
	rewrites []rewrite

	// fileErr is set by connection if one of the certificate files could not be read.
	fileErr error
}

// keyPair holds the paths of a client certificate and of its key.
type keyPair struct {
	certificate, key string
}

// explain returns the message for a failure on this host.
func (e *endpoint) explain(err error) string {
	text := fmt.Sprintf("%s://%s: %v", e.url.Scheme, e.url.Host, registry.Explain(err))
	if e.fileErr != nil {
		text += fmt.Sprintf(" (%v)", e.fileErr)
	}
	return text
}

// repository returns a repository's name on this host. Only the first rewrite that matches applies.
func (e *endpoint) repository(name string) string {
	for _, r := range e.rewrites {
		if r.Regex != nil && r.Regex.MatchString(name) {
			rewritten := r.Regex.ReplaceAllString(name, r.Replace)
			return strings.Trim(path.Clean("/"+rewritten), "/")
		}
	}
	return name
}

// connection describes how to reach this host.
//
// The settings trustedCA and proxy need no code here. The worker's pod has that CA among the system's, and the proxy
// in its environment.
//
// If a certificate file cannot be read, the connection does without it. The file may be outside the directories that
// the pod mounts, and the pull may not need it.
func (e *endpoint) connection(dial registry.Dial) *registry.Connection {
	connection := &registry.Connection{
		TLS:            v1beta1.TLSOptions{Insecure: e.url.Scheme == "http", InsecureSkipTLSVerify: e.skipVerify},
		ConnectTimeout: connectTimeout,
		StallTimeout:   stallTimeout,
		Rewrite:        e.rewriteRequest,
		Dial:           dial,
	}
	for _, file := range e.caFiles {
		data, err := os.ReadFile(file)
		if err != nil {
			e.fileErr = fmt.Errorf("the worker cannot read a CA that containerd's configuration names: %w", err)
			continue
		}
		connection.TrustedCA += string(data) + "\n"
	}
	for _, pair := range e.clientKeyPairs {
		certificate, err := tls.LoadX509KeyPair(pair.certificate, pair.key)
		if err != nil {
			e.fileErr = fmt.Errorf(
				"the worker cannot read a client certificate that containerd's configuration names: %w", err)
			continue
		}
		connection.ClientCertificates = append(connection.ClientCertificates, certificate)
	}
	return connection
}

// rewriteRequest gives a request the scheme, the headers and the base path that containerd would use for this host.
func (e *endpoint) rewriteRequest(request *http.Request) *http.Request {
	isRedirect := request.Response != nil
	if isRedirect || request.URL.Host != e.url.Host {
		return request
	}
	request = request.Clone(request.Context())
	request.URL.Scheme = e.url.Scheme
	maps.Copy(request.Header, e.header)

	// Other paths, such as that of a token service, come from the host itself and are already complete.
	rest, isAPI := strings.CutPrefix(request.URL.Path, "/v2/")
	isPing := rest == ""
	isContent := strings.Contains(rest, "/manifests/") || strings.Contains(rest, "/blobs/")
	if isAPI && (isPing || isContent) {
		request.URL.Path = strings.TrimSuffix(e.url.Path, "/") + "/" + rest
	}
	if isAPI && isContent && e.registry != e.url.Host {
		request.URL.RawQuery = url.Values{"ns": {e.registry}}.Encode()
	}
	return request
}

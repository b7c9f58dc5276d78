package pull

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
)

const (
	dialTimeout = 10 * time.Second
	// stallTimeout ends a pull that makes no progress. One that does may take as long as it needs.
	stallTimeout = time.Minute
)

// endpoint is one host that may serve a registry's images.
type endpoint struct {
	// url has the path that stands for /v2.
	url *url.URL
	// registry is the one that it stands in for, which a mirror is told.
	registry        string
	resolves, pulls bool
	skipVerify      bool
	caFiles         []string
	// clientFiles are pairs of a certificate and its key.
	clientFiles [][2]string
	header      http.Header
	// login is the node's own for this host, and may be empty.
	login    authn.AuthConfig
	rewrites []rewrite

	inner http.RoundTripper
	// unread says which of the files the transport had to do without.
	unread error
}

// explain describes a failure on this host.
func (e *endpoint) explain(err error) string {
	text := e.url.Scheme + "://" + e.url.Host + ": " + registry.Explain(err).Error()
	if e.unread != nil {
		text += " (" + e.unread.Error() + ")"
	}
	return text
}

// repository returns a repository's name on this host. Only the first rewrite that matches applies.
func (e *endpoint) repository(name string) string {
	for _, r := range e.rewrites {
		if r.Regex != nil && r.Regex.MatchString(name) {
			return strings.Trim(path.Clean("/"+r.Regex.ReplaceAllString(name, r.Replace)), "/")
		}
	}
	return name
}

// transport trusts the system's roots, where the worker's pod also mounts the trusted CA of the settings.
func (e *endpoint) transport(dial Dial) (http.RoundTripper, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: roots, InsecureSkipVerify: e.skipVerify, MinVersion: tls.VersionTLS12}
	// A file may be outside the directories that the pod mounts, and the pull may not need it.
	for _, file := range e.caFiles {
		data, err := os.ReadFile(file)
		if err != nil {
			e.unread = fmt.Errorf("the worker cannot read a CA of containerd's: %w", err)
		}
		roots.AppendCertsFromPEM(data)
	}
	for _, pair := range e.clientFiles {
		if certificate, err := tls.LoadX509KeyPair(pair[0], pair[1]); err == nil {
			config.Certificates = append(config.Certificates, certificate)
		} else {
			e.unread = fmt.Errorf("the worker cannot read a client certificate of containerd's: %w", err)
		}
	}
	e.inner = &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: impatient(dial), TLSClientConfig: config, TLSHandshakeTimeout: dialTimeout}
	return e, nil
}

// RoundTrip has the last word on the scheme: the registry client would fall back
// to plain HTTP, credentials and all, for any private address.
func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "http" && e.url.Scheme != "http" {
		return nil, registry.ErrPlainHTTP
	}
	// A redirect names its target in full.
	if request.URL.Host != e.url.Host || request.Response != nil {
		return e.inner.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.URL.Scheme = e.url.Scheme
	for key, values := range e.header {
		request.Header[key] = values
	}
	if rest, isAPI := strings.CutPrefix(request.URL.Path, "/v2/"); isAPI && (rest == "" || strings.Contains(rest, "/manifests/") || strings.Contains(rest, "/blobs/")) {
		request.URL.Path = strings.TrimSuffix(e.url.Path, "/") + "/" + rest
		if e.registry != e.url.Host && rest != "" {
			request.URL.RawQuery = url.Values{"ns": {e.registry}}.Encode()
		}
	}
	return e.inner.RoundTrip(request)
}

// Dial opens a connection.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

func impatient(dial Dial) Dial {
	if dial == nil {
		dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn}, nil
	}
}

type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

package registry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/net/http/httpproxy"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci"
)

const userAgent = "kernel-modules"

// Dial opens a network connection.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Connection describes how to reach one host. The zero value allows only HTTPS, trusts the system's certificate
// authorities, and takes the proxy from the environment.
type Connection struct {
	oci.Network
	TLS                v1beta1.TLSOptions
	ClientCertificates []tls.Certificate

	// ConnectTimeout limits the time to connect, and separately the TLS handshake. Zero means no limit.
	ConnectTimeout time.Duration
	// StallTimeout ends a request if the host sends nothing for so long. Zero means no limit.
	// It must not be set for a push, because a host is silent during an upload.
	StallTimeout time.Duration

	// Rewrite is optional. It returns the request to send instead of the given one, which it must not modify.
	Rewrite func(*http.Request) *http.Request
	// Dial is optional. Tests set it to send connections to their own servers.
	Dial Dial
}

// Do calls request with each login, and finally without one, until a call succeeds. request must pass the options to
// the registry library. If the host cannot be reached, Do stops at once. If all calls fail, it returns the most
// informative of their errors, which the caller can pass to Explain.
func (c *Connection) Do(ctx context.Context, logins []authn.Authenticator, request func([]remote.Option) error) error {
	transport := c.transport()
	var best error
	bestRank := -1
	for _, login := range append(slices.Clone(logins), authn.Anonymous) {
		err := request([]remote.Option{
			remote.WithContext(ctx), remote.WithAuth(login),
			remote.WithTransport(transport), remote.WithUserAgent(userAgent),
		})
		if err == nil || !dependsOnLogin(err) {
			return err
		}
		if rank := rankError(err, login); rank > bestRank {
			best, bestRank = err, rank
		}
	}
	return best
}

func (c *Connection) transport() http.RoundTripper {
	proxyFor := c.proxyConfig().ProxyFunc()
	return &guardedTransport{connection: c, inner: &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
		DialContext:         c.dial,
		TLSClientConfig:     c.tlsConfig(),
		TLSHandshakeTimeout: c.ConnectTimeout,
	}}
}

func (c *Connection) proxyConfig() *httpproxy.Config {
	if c.Proxy == nil {
		return httpproxy.FromEnvironment()
	}
	noProxy := strings.Join(c.Proxy.NoProxy, ",")
	return &httpproxy.Config{HTTPProxy: c.Proxy.HTTPProxy, HTTPSProxy: c.Proxy.HTTPSProxy, NoProxy: noProxy}
}

func (c *Connection) tlsConfig() *tls.Config {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(c.TrustedCA))
	return &tls.Config{
		RootCAs:            roots,
		Certificates:       c.ClientCertificates,
		InsecureSkipVerify: c.TLS.InsecureSkipTLSVerify,
		MinVersion:         tls.VersionTLS12,
	}
}

func (c *Connection) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dial := c.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: c.ConnectTimeout}).DialContext
	}
	conn, err := dial(ctx, network, address)
	if err != nil || c.StallTimeout == 0 {
		return conn, err
	}
	return stallLimitedConn{Conn: conn, timeout: c.StallTimeout}, nil
}

// guardedTransport refuses plain HTTP unless the Connection allows it. Without this guard, the registry library
// would fall back to plain HTTP for any private address, and send the credentials unencrypted.
type guardedTransport struct {
	connection *Connection
	inner      http.RoundTripper
}

func (t *guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "http" && !t.connection.TLS.Insecure {
		return nil, ErrPlainHTTP
	}
	if t.connection.Rewrite != nil {
		request = t.connection.Rewrite(request)
	}
	return t.inner.RoundTrip(request)
}

// stallLimitedConn gives each read its own deadline, so a download may take any time as long as it makes progress.
type stallLimitedConn struct {
	net.Conn
	timeout time.Duration
}

func (c stallLimitedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

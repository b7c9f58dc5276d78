package guest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kernelmodules/kernel-modules/internal/dist"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	"github.com/kernelmodules/kernel-modules/test/images"
)

const registryConfig = `version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: registry}, delete: {enabled: true}}
http: {addr: "` + RegistryHost + `"}
`

// Lab is a control plane, a registry and a guest, on a network of their own.
type Lab struct {
	*cluster.Cluster
	Guest    *Guest
	sources  dist.Sources
	registry *cluster.Process
	servers  []io.Closer
	// beforeKubelet is a script for each boot of a node.
	beforeKubelet string
}

// StartLab starts the control plane and the registry, and prepares the guest.
func StartLab(ctx context.Context, dir string) (*Lab, error) {
	return startLab(ctx, dir, (*Lab).nodeFiles)
}

func startLab(ctx context.Context, dir string, nodeFiles func(*Lab) (map[string]string, error)) (_ *Lab, err error) {
	if _, err := net.InterfaceByName(tapDevice); err != nil {
		return nil, errors.New("this must run under hack/in-netns.sh, as make demo and make test do")
	}
	c, err := cluster.Up(ctx, cluster.Options{Dir: dir, Address: apiHost + ":443", ServiceCIDR: serviceCIDR, RealNode: true})
	if err != nil {
		return nil, err
	}
	lab := &Lab{Cluster: c}
	defer func() {
		if err != nil {
			lab.Stop()
		}
	}()
	cache, err := c.Checkout.SetUp(ctx, "guest")
	if err != nil {
		return nil, err
	}
	lab.sources.Bin = c.Checkout.Path("bin")
	if lab.sources.Debian, err = c.Checkout.SetUp(ctx, "image-files"); err != nil {
		return nil, err
	}
	files, err := nodeFiles(lab)
	if err != nil {
		return nil, err
	}
	if lab.Guest, err = newGuest(ctx, c.Checkout, dir, cache, files); err != nil {
		return nil, err
	}
	if err := lab.StartRegistry(ctx); err != nil {
		return nil, err
	}
	pause, err := images.Program(c.Checkout.Path("bin", "guest-agent"))
	if err == nil {
		_, err = lab.Push(ctx, "pause:v1", pause)
	}
	return lab, err
}

// StartRegistry starts the registry, with the images that it had.
func (l *Lab) StartRegistry(ctx context.Context) (err error) {
	l.StopRegistry()
	if err := cluster.WriteFiles(l.Dir, map[string]string{"registry.yaml": registryConfig}); err != nil {
		return err
	}
	program := filepath.Join(l.Guest.cache, "debian", "registry", "usr", "bin", "docker-registry")
	if l.registry, err = cluster.Start(l.Dir, nil, program, "serve", "registry.yaml"); err != nil {
		return err
	}
	return l.registry.WaitFor(ctx, "the registry", time.Minute, cluster.Listens(RegistryHost))
}

// StopRegistry stops the registry.
func (l *Lab) StopRegistry() {
	l.registry.Stop()
}

// StartPrivateRegistry puts TLS and a password in front of the registry. It returns its address and its CA.
func (l *Lab) StartPrivateRegistry(password string) (address string, ca []byte, err error) {
	host, _, _ := net.SplitHostPort(RegistryHost)
	certificate, key, err := certutil.GenerateSelfSignedCertKey(host, nil, nil)
	if err != nil {
		return "", nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return "", nil, err
	}
	listener, err := tls.Listen("tcp", host+":0", &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return "", nil, err
	}
	registry := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: RegistryHost})
	registry.Transport = &http.Transport{}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given == password {
			registry.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	})}
	go func() { _ = server.Serve(listener) }()
	l.servers = append(l.servers, server)
	return listener.Addr().String(), certificate, nil
}

// Push puts an image in the registry under "repository:tag", and returns its full name.
func (l *Lab) Push(ctx context.Context, repositoryAndTag string, image v1.Image) (string, error) {
	ref, err := name.ParseReference(RegistryHost+"/"+repositoryAndTag, name.Insecure)
	if err == nil {
		err = remote.Write(ref, image, remote.WithContext(ctx), remote.WithTransport(l.Guest.client.Transport))
	}
	if err != nil {
		return "", fmt.Errorf("pushing %s: %w", repositoryAndTag, err)
	}
	return ref.Name(), nil
}

// Stop ends the guest, the registry and the control plane.
func (l *Lab) Stop() {
	if l.Guest != nil {
		l.Guest.Stop()
	}
	for _, server := range l.servers {
		_ = server.Close()
	}
	l.StopRegistry()
	l.Cluster.Stop()
}

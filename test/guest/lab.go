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
	// beforeKubelet is a script that BootNode runs before it starts containerd and the kubelet.
	beforeKubelet string
}

// StartLab starts the control plane and the registry, and prepares the guest.
func StartLab(ctx context.Context, dir string) (*Lab, error) {
	return startLab(ctx, dir, busyboxInit, (*Lab).nodeFiles)
}

// StartSystemdLab is StartLab with a guest whose process 1 is systemd.
// At each boot, systemd starts containerd and the kubelet, which log to the journal.
func StartSystemdLab(ctx context.Context, dir string) (*Lab, error) {
	return startLab(ctx, dir, systemdInit, (*Lab).nodeFiles)
}

// nodeFilesFunc returns the files that configure the guest as a node.
type nodeFilesFunc func(*Lab) (map[string]string, error)

func startLab(ctx context.Context, dir string, init initSystem, nodeFiles nodeFilesFunc) (*Lab, error) {
	if _, err := net.InterfaceByName(tapDevice); err != nil {
		return nil, errors.New("this must run under hack/in-netns.sh, as make demo and make test do")
	}
	options := cluster.Options{Dir: dir, Address: apiHost + ":443", ServiceCIDR: serviceCIDR, RealNode: true}
	c, err := cluster.Up(ctx, options)
	if err != nil {
		return nil, err
	}
	lab := &Lab{Cluster: c}
	if err := lab.setUp(ctx, dir, init, nodeFiles); err != nil {
		lab.Stop()
		return nil, err
	}
	return lab, nil
}

// setUp prepares the guest, and starts the registry with the pause image that containerd needs.
func (l *Lab) setUp(ctx context.Context, dir string, init initSystem, nodeFiles nodeFilesFunc) error {
	cache, err := l.Checkout.SetUp(ctx, "guest")
	if err != nil {
		return err
	}
	debian, err := l.Checkout.SetUp(ctx, "image-files")
	if err != nil {
		return err
	}
	l.sources = dist.Sources{Bin: l.Checkout.Path("bin"), Debian: debian}
	files, err := nodeFiles(l)
	if err != nil {
		return err
	}
	l.Guest, err = newGuest(ctx, l.Checkout, dir, cache, init, files)
	if err != nil {
		return err
	}
	if err := l.StartRegistry(ctx); err != nil {
		return err
	}
	pause, err := images.Program(l.Checkout.Path("bin", "guest-agent"))
	if err != nil {
		return err
	}
	_, err = l.Push(ctx, "pause:v1", pause)
	return err
}

// StartRegistry starts or restarts the registry. It keeps the images that were pushed earlier.
func (l *Lab) StartRegistry(ctx context.Context) (err error) {
	l.StopRegistry()
	if err := cluster.WriteFiles(l.Dir, map[string]string{"registry.yaml": registryConfig}); err != nil {
		return err
	}
	program := filepath.Join(l.Guest.cache, "debian", "registry", "usr", "bin", "docker-registry")
	l.registry, err = cluster.Start(l.Dir, nil, program, "serve", "registry.yaml")
	if err != nil {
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
	requirePassword := func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given == password {
			registry.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(requirePassword)}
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

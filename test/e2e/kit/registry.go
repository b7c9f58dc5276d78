package kit

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"

	ggcr "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// Registry is an image registry in memory. It listens on loopback until the spec ends.
type Registry struct {
	Host string

	mu      sync.Mutex
	content http.Handler
	fault   http.HandlerFunc
	pushed  []string
}

// StartRegistry returns an empty Registry.
func StartRegistry() *Registry {
	r := &Registry{}
	r.Wipe()
	server := httptest.NewServer(r)
	ginkgo.DeferCleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.Host = server.Listener.Addr().String()
	return r
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	handler := r.content
	if r.fault != nil {
		handler = r.fault
	} else if _, tag, ok := strings.Cut(request.URL.Path, "/manifests/"); ok && request.Method == http.MethodPut {
		r.pushed = append(r.pushed, tag)
	}
	r.mu.Unlock()
	handler.ServeHTTP(w, request)
}

// Wipe deletes every image.
func (r *Registry) Wipe() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.content = ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0)))
}

// Fail makes fault answer every request. Call it with nil to make the registry work again.
func (r *Registry) Fail(fault http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

// Pushed returns the tags that have been written, in their order.
func (r *Registry) Pushed() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.pushed)
}

// Push stores an image that has a kernel module for one kernel, and returns the image's full name.
func (r *Registry) Push(repositoryAndTag, module, kernel string) string {
	ginkgo.GinkgoHelper()
	image := r.Host + "/" + repositoryAndTag
	content := Must(kmodFiles(module, kernel).Image("amd64", v1.Config{}))
	gomega.Expect(remote.Write(Must(registry.ParseReference(image)), content)).To(gomega.Succeed())
	return image
}

func kmodFiles(module, kernel string) contents.Files {
	file := path.Join("/opt/lib/modules", kernel, module+".ko")
	return contents.Files{file: {Data: fixture.KernelModule(module, kernel)}}
}

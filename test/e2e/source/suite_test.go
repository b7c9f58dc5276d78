package source_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/store"
	"github.com/kernelmodules/kernel-modules/internal/decide/distribution"
	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/oci"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	"github.com/kernelmodules/kernel-modules/test/container"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

// The hooks, the store, the builder and the compiler are real. The pods run on this machine,
// and the nodes are simulated.
func TestSource(t *testing.T) {
	RunSuite(t, "builds from source", 2*time.Minute, 100*time.Millisecond)
}

var (
	ctx      = context.Background()
	box      *sandbox.Sandbox
	k        Kit
	packages *container.Packages
	// kernel is one for which the repository has the headers.
	kernel string
	// builderImage is the unpacked image of the builder. toolsImage is the base image with a compiler and dkms already
	// installed, which saves most of a small build's time.
	builderImage, toolsImage string

	// ns is the running spec's namespace, and the value of its nodes' label "pool".
	ns    string
	specs int
	// host is where the running spec's pods run.
	host *container.Node
	// rpms is the directory of the mirror for the RHEL family.
	rpms string
)

var _ = BeforeSuite(func() {
	dir := SuiteDir()
	checkout := Must(cluster.FindCheckout())
	packages = Must(container.ServePackages(ctx, checkout, "127.0.0.1"))
	DeferCleanup(packages.Stop)
	kernel = packages.Release("6.1")
	builderImage, toolsImage, rpms = GinkgoT().TempDir()+"/root", GinkgoT().TempDir(), GinkgoT().TempDir()
	Expect(container.UnpackBuilder(ctx, checkout, builderImage)).To(Succeed())
	Expect(packages.Preinstall(ctx, toolsImage, GinkgoWriter, "dkms", "libc6-dev", "bc")).To(Succeed())
	rpmServer := httptest.NewServer(http.FileServer(http.Dir(rpms)))
	DeferCleanup(rpmServer.Close)

	release := sandbox.Release("first")
	release.Overrides += "\nbuilds: {distributions: " + fixture.JSON([]distribution.System{
		{Name: "Debian 12", Mirrors: []distribution.Mirror{packages.Mirror}},
		{Name: "Debian 11", Mirrors: []distribution.Mirror{{URL: packages.Mirror.URL, Suites: []string{"./"}}}},
		{Name: "AlmaLinux", Mirrors: []distribution.Mirror{{URL: rpmServer.URL + "/${VERSION}", Unsigned: true}}},
	}) + "}"
	box = Must(sandbox.Up(ctx, filepath.Join(dir, "sandbox"), 0, release))
	DeferCleanup(box.Stop)
	k = Kit{Cluster: box.Cluster}
})

var _ = BeforeEach(func() {
	specs++
	ns = fmt.Sprint("t", specs)
	k.Run("create namespace " + ns)
	host = &container.Node{Builder: builderImage, Base: toolsImage, Log: GinkgoWriter}
	DeferCleanup(func() {
		Expect(k.Core.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})).
			To(Succeed())
		k.Run("delete kmod,preflightvalidations --all --timeout=1m --namespace " + ns)
		// Otherwise Helm might remove this store after the next spec has pushed an image to it.
		Eventually(k.Run).WithArguments("get deployments -o name --namespace " + v1beta1.Namespace).
			ShouldNot(ContainSubstring("store"))
	})
})

func addNode(suffix, osImage, release string) string {
	GinkgoHelper()
	node := sandbox.Node(ns+"-"+suffix, release)
	node.Labels["pool"], node.Status.NodeInfo.OSImage = ns, osImage
	return Must(k.Core.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})).Name
}

// create creates a Module for the spec's pool. fields is its moduleLoader.container, as YAML without braces.
func create(name, fields string) v1beta1.ModuleRef {
	GinkgoHelper()
	m := fixture.Module(ns, name, "", fixture.Selector{"pool": v1beta1.LabelValue(ns)})
	m.Spec.ModuleLoader.Container = *fixture.FromYAML[v1beta1.ModuleLoaderContainerSpec]("{" + fields + "}")
	return k.Create(m)
}

// runJob runs the one pending pod on host.
func runJob() {
	GinkgoHelper()
	pod := &k.PendingJobs(ns, 1)[0]
	end := Must(host.Run(ctx, &pod.Spec, func(c *corev1.Container) (map[string]string, error) {
		return sandbox.VolumeFiles(ctx, k.Core, pod, c)
	}))
	Expect(sandbox.Finish(ctx, k.Core, pod, end.Container, end.ContainerStateTerminated)).To(Succeed())
}

// outcome waits until the Module's one image is ready or has failed, and returns its message.
func outcome(ref v1beta1.ModuleRef) string {
	GinkgoHelper()
	finished := HaveField("State", Or(Equal(v1beta1.ImageReady), HaveSuffix("Failed")))
	return k.Status(ref, HaveField("Images", ConsistOf(finished))).Images[0].Message
}

// storeClient returns a client for the store, with a login that the hooks could have issued.
func storeClient(grant credentials.Grant) *registry.Client {
	GinkgoHelper()
	access := Must(store.Find(ctx, k.Core)).Access(grant)
	return &registry.Client{Store: access.Store, Logins: access.Logins}
}

// loadedImage waits until a node has loaded a Module, and returns the name of the image.
func loadedImage(ref v1beta1.ModuleRef, node string) string {
	GinkgoHelper()
	k.Status(ref, Condition(v1beta1.ConditionReady, metav1.ConditionTrue, "", ""))
	return k.NMC(node).Status.Find(ref).Config.ContainerImage
}

func pull(image string) v1.Image {
	GinkgoHelper()
	return Must(storeClient(credentials.Grant{Namespace: ns}).Get(ctx, oci.Location{Image: image}, "amd64")).Image
}

// built runs the Module's Job, and returns the directory into which it has unpacked the image that the node gets.
func built(ref v1beta1.ModuleRef, node string) string {
	GinkgoHelper()
	runJob()
	Expect(outcome(ref)).To(BeEmpty())
	return unpacked(loadedImage(ref, node))
}

func unpacked(image string) string {
	GinkgoHelper()
	root := filepath.Join(GinkgoT().TempDir(), "root")
	Expect(contents.Unpack(pull(image), []string{"/"}, root)).To(Succeed())
	return root
}

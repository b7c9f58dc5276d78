package dist_test

import (
	"archive/tar"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/registry"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

func TestDist(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "what is shipped")
}

var (
	ctx      = context.Background()
	checkout cluster.Checkout
	// dir is a dist directory, which has been pushed to repo.
	dir, repo string
	// box runs the bundle, pulled back from there, with nelm and the values that Deckhouse gives a module.
	box     *sandbox.Sandbox
	k       Kit
	release cluster.Release
)

var _ = BeforeSuite(func() {
	checkout = Must(cluster.FindCheckout())
	root := SuiteDir()
	dir, repo = Dist(checkout, root), StartRegistry().Host+"/modules"
	Must(Output(dir, nil, "./publish", "--insecure", "--repo", repo))

	modules := filepath.Join(root, "pulled")
	unpack(repo+"/kernel-modules:"+version(), filepath.Join(modules, "kernel-modules"))
	release = cluster.Release{
		Registry: repo, ModulesDir: modules, Nelm: true, Elect: true,
		Digests:        *fixture.FromYAML[map[string]string](string(Must(os.ReadFile(filepath.Join(modules, "kernel-modules", "images_digests.json"))))),
		RegistryValues: "dockercfg: " + base64.StdEncoding.EncodeToString([]byte(`{"auths": {}}`)) + "\nscheme: HTTP\nca: ''",
		Globals: `enabledModules: [priority-class, prometheus, kernel-modules]
highAvailability: false
discovery: {kubernetesVersion: 1.34.3, clusterDomain: cluster.local}
clusterConfiguration: {proxy: {httpsProxy: "http://proxy.invalid:3128", noProxy: [.svc, 10.0.0.0/8]}}`,
	}
	box = Must(sandbox.Up(ctx, Must(os.MkdirTemp(root, "box-")), 2, release))
	DeferCleanup(box.Stop)
	k = Kit{Cluster: box.Cluster}
})

// version finds the release as Deckhouse does.
func version() string {
	Expect(remote.List(Must(registry.ParseReference(repo + ":any")).Context())).To(Equal([]string{"kernel-modules"}))
	files := GinkgoT().TempDir()
	unpack(repo+"/kernel-modules/release:stable", files)
	Expect(filepath.Join(files, "module.yaml")).To(BeARegularFile())
	return fixture.FromYAML[struct{ Version string }](string(Must(os.ReadFile(filepath.Join(files, "version.json"))))).Version
}

// unpack is as strict as Deckhouse: it makes no directory that the layer does not name.
func unpack(image, to string) {
	GinkgoHelper()
	Expect(os.MkdirAll(to, 0o755)).To(Succeed())
	layers := Must(Must(remote.Image(Must(registry.ParseReference(image)))).Layers())
	Expect(layers).To(HaveLen(1))
	for archive := tar.NewReader(Must(layers[0].Uncompressed())); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		Expect(err).NotTo(HaveOccurred())
		Expect(header.Name).To(MatchRegexp(`^(\w|\.helmignore)`))
		if file := filepath.Join(to, header.Name); header.Typeflag == tar.TypeDir {
			Expect(os.Mkdir(file, 0o755)).To(Succeed())
		} else {
			Expect(os.WriteFile(file, Must(io.ReadAll(archive)), header.FileInfo().Mode())).To(Succeed())
		}
	}
}

func tool(name string) string {
	return filepath.Join(Must(checkout.SetUp(ctx, "tools")), name)
}

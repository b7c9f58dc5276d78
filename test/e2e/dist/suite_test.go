package dist_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/test/bundle"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

func TestDist(t *testing.T) {
	RunSuite(t, "what is shipped", 2*time.Minute, 100*time.Millisecond)
}

var (
	ctx      = context.Background()
	checkout cluster.Checkout
	// dir is a dist directory, which has been pushed to repo.
	dir, repo string
	// box runs the bundle, pulled back from there, under a stock engine, as Deckhouse does.
	box     *sandbox.Sandbox
	k       Kit
	release cluster.Release
)

var _ = BeforeSuite(func() {
	checkout = Must(cluster.FindCheckout())
	root := SuiteDir()
	dir, repo = Dist(checkout, root), StartRegistry().Host+"/modules"
	Must(Output(dir, nil, "./publish", "--insecure", "--repo", repo))

	pulled := filepath.Join(root, "pulled")
	release = Must(bundle.Pull(ctx, repo, pulled))
	Expect(filepath.Join(pulled, "release", "module.yaml")).To(BeARegularFile())
	release.Engine, release.Globals = checkout.StockEngine(), `highAvailability: false
clusterConfiguration: {proxy: {httpsProxy: "http://proxy.invalid:3128", noProxy: [.svc, 10.0.0.0/8]}}`
	box = Must(sandbox.Up(ctx, Must(os.MkdirTemp(root, "box-")), 2, release))
	DeferCleanup(box.Stop)
	k = Kit{Cluster: box.Cluster}
})

func tool(name string) string {
	return filepath.Join(Must(checkout.SetUp(ctx, "tools")), name)
}

package sandbox_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

var _ = Describe("bin/sandbox up", func() {
	It("runs until SIGTERM, and never reaches the user's own cluster, even with nelm", Label("long"), func() {
		var requests atomic.Int32
		countRequest := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) })
		usersCluster := httptest.NewServer(countRequest)
		DeferCleanup(usersCluster.Close)
		home, dir := GinkgoT().TempDir(), GinkgoT().TempDir()
		content := `{current-context: c, contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "` + usersCluster.URL + `"}}]}`
		Expect(cluster.WriteFiles(home, map[string]string{".kube/config": content})).To(Succeed())
		usersConfig, kubeconfig := filepath.Join(home, ".kube", "config"), filepath.Join(dir, "kubeconfig")

		program, cache := k.Checkout.Path("bin", "sandbox"), filepath.Join(k.Bin, "..", "..")
		command := exec.CommandContext(ctx, program, "up", "--dir", dir, "--nodes", "2", "--nelm")
		command.Env = append(os.Environ(),
			"HOME="+home, "KUBECONFIG="+usersConfig, "KUBE_CONFIG="+usersConfig, "KMOD_CACHE="+cache)
		session := Must(gexec.Start(command, GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { session.Terminate().Wait(time.Minute) })
		Eventually(kubeconfig).WithTimeout(3 * time.Minute).Should(BeARegularFile())

		kubectl := func(args ...string) string {
			return Must(k.Kubectl(ctx, "", append(args, "--kubeconfig", kubeconfig)...))
		}
		kubectl("apply", "-f", k.Checkout.Path("examples", "hello.yaml"))
		kubectl("wait", "--for=condition=Ready", "--timeout=1m", "kmod/hello")
		Expect(kubectl("get", "kmod")).To(MatchRegexp(`hello +True +2 +2 +2`))

		Eventually(session.Terminate()).Should(gexec.Exit(0))
		Expect(kubeconfig).NotTo(BeAnExistingFile())
		Expect(requests.Load()).To(BeZero())
	})

	It("does not overwrite someone's kubeconfig", func() {
		dir := GinkgoT().TempDir()
		Expect(cluster.WriteFiles(dir, map[string]string{"kubeconfig": "clusters: [{name: production}]"})).To(Succeed())
		output, err := exec.CommandContext(ctx, k.Checkout.Path("bin", "sandbox"), "up", "--dir", dir).CombinedOutput()
		Expect(err).To(HaveOccurred())
		Expect(string(output)).To(ContainSubstring("would be overwritten"))
	})
})

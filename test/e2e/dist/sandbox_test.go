package dist_test

import (
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

var _ = Describe("bin/sandbox up", func() {
	up := func(dir string, args ...string) *gexec.Session {
		command := exec.Command(checkout.Path("bin", "sandbox"), append([]string{"up", "--dir", dir}, args...)...)
		session := Must(gexec.Start(command, GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { session.Terminate().Wait(time.Minute) })
		return session
	}

	It("runs the published bundle under a stock engine", func() {
		state := GinkgoT().TempDir()
		session := up(state, "--nodes", "1", "--engine", release.Engine, "--source", repo)
		kubeconfig := filepath.Join(state, "kubeconfig")
		Eventually(kubeconfig).WithTimeout(5 * time.Minute).Should(BeARegularFile())
		get := func(args ...string) string {
			return Must(k.Kubectl(ctx, "", append([]string{"get", "--kubeconfig", kubeconfig}, args...)...))
		}
		Expect(get("modules.deckhouse.io")).To(MatchRegexp(`kernel-modules +Ready`))
		Expect(get("daemonset/worker", "--namespace", v1beta1.Namespace, "-o", "yaml")).
			To(And(ContainSubstring(release.Digests["worker"]), ContainSubstring(`"6445"`)))
		Eventually(session.Terminate()).Should(gexec.Exit(0))
	})

	DescribeTable("names the flag that is wrong",
		func(flag string, value func() string) {
			session := up(GinkgoT().TempDir(), flag, value())
			Eventually(session).Should(gexec.Exit(1))
			Expect(session.Err.Contents()).To(ContainSubstring(flag + ": "))
		},
		Entry("an engine that is not there", "--engine", func() string { return filepath.Join(dir, "absent") }),
		Entry("a repository without the module", "--source", func() string { return repo + "/empty" }),
	)
})

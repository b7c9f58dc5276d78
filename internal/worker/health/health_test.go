package health_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/worker/health"
)

func TestHealth(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "health")
}

var _ = Describe("A worker", func() {
	var socket string
	BeforeEach(func() { socket = filepath.Join(GinkgoT().TempDir(), "s") })
	serve := func(problem error) {
		server, err := health.Serve(socket, func() error { return problem })
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
	}

	It("that does not run fails both probes", func() {
		Expect(health.Probe(socket, health.Live)).To(MatchError(ContainSubstring("does not answer")))
		Expect(health.Probe(socket, health.Ready)).To(MatchError(ContainSubstring("does not answer")))
	})

	It("that reports a problem is live and not ready", func() {
		serve(errors.New("no API server"))
		Expect(health.Probe(socket, health.Live)).To(Succeed())
		Expect(health.Probe(socket, health.Ready)).To(MatchError("no API server"))
	})

	It("that reports no problem is ready, even if an earlier worker left its socket", func() {
		Expect(os.WriteFile(socket, nil, 0o600)).To(Succeed())
		serve(nil)
		Expect(health.Probe(socket, health.Ready)).To(Succeed())
	})
})

package sandbox_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/test/cluster"
)

var _ = Describe("Registry settings", func() {
	It("reach the worker's pod", func() {
		noProxy := "a.invalid,b.invalid"
		if release.Engine != "" {
			noProxy += ",127.0.0.1,169.254.169.254,registry.d8-system.svc,cluster.local"
			noProxy += "," + cluster.PodCIDR + "," + k.ServiceCIDR
		}
		configure(`{proxy: {httpsProxy: "http://proxy.invalid:3128", noProxy: [a.invalid, b.invalid]},
  ecr: {roleARN: "arn:aws:iam::111122223333:role/pull"}, worker: {imageArchiveDirectory: /var/lib/kmod-images}}`)
		Eventually(workerEnv).Should(And(
			HaveKeyWithValue("HTTPS_PROXY", "http://proxy.invalid:3128"),
			HaveKeyWithValue("NO_PROXY", noProxy),
			HaveKeyWithValue("AWS_ROLE_ARN", HaveSuffix("role/pull")),
			HaveKeyWithValue("AWS_EC2_METADATA_DISABLED", "true"),
			HaveKey("ARCHIVE_DIR"),
		))
		Expect(workerPod().Volumes).To(ContainElement(HaveField("Name", "aws")))
	})
})

package values_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

func read(text string) *values.Values {
	GinkgoHelper()
	file := filepath.Join(GinkgoT().TempDir(), "values.yaml")
	Expect(os.WriteFile(file, []byte(text), 0o600)).To(Succeed())
	v, err := values.ReadFile(file)
	Expect(err).NotTo(HaveOccurred())
	return v
}

const (
	digests = "global: {modulesImages: {digests: {kernelModules: {worker: w, webhook: h, builder: b}}}}\n"
	release = "r.io/kernel-modules@w r.io/kernel-modules@h r.io/kernel-modules@b"
)

var _ = Describe("The values", func() {
	DescribeTable("name what is missing for the release's images",
		func(text, message string) {
			_, err := read(text).Images()
			Expect(err).To(MatchError(ContainSubstring(message)))
		},
		Entry("the registry", digests, "kernelModules.registry.base is not set"),
		Entry("a digest", "kernelModules: {registry: {base: r.io}}", "the release has no worker image"),
	)

	DescribeTable("let the hooks write only after the first two have run for this release",
		func(internal string, mayWrite bool) {
			v := read(digests + "kernelModules: {registry: {base: r.io}, internal: {" + internal + "}}")
			Expect(v.MayWrite()).To(Equal(mayWrite))
		},
		Entry("both", "adopted: true, upgradedTo: "+release, true),
		Entry("not adopted", "upgradedTo: "+release, false),
		Entry("upgraded to another release", "adopted: true, upgradedTo: other", false),
	)

	DescribeTable("say which CRDs a role lacks",
		func(settings string, matcher OmegaMatcher) {
			Expect(read("kernelModules: {" + settings + "}").MissingForRole()).To(matcher)
		},
		Entry("no role", "", BeEmpty()),
		Entry("a spoke without claims", "role: Spoke", HaveSuffix(ocm.ClusterClaimCRD)),
		Entry("a spoke with them", "role: Spoke, internal: {served: ["+ocm.ClusterClaimCRD+"]}", BeEmpty()),
		Entry("a hub with one of two", "role: Hub, internal: {served: ["+ocm.ManifestWorkCRD+"]}",
			HaveSuffix("does not serve "+ocm.ManagedClusterCRD)),
	)

	It("prefer the module's proxy to Deckhouse's, and keep the cluster's addresses away from either", func() {
		const global = "global: {clusterConfiguration: {proxy: {httpProxy: theirs}, podSubnetCIDR: 10.1.0.0/16}}\n"
		exemptsPods := HaveField("NoProxy", ContainElement("10.1.0.0/16"))
		Expect(read(global).Proxy).To(And(HaveField("HTTPProxy", "theirs"), exemptsPods))
		own := read(global + "kernelModules: {proxy: {httpProxy: ours}}")
		Expect(own.Proxy).To(And(HaveField("HTTPProxy", "ours"), exemptsPods))
	})
})

package settings_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/flant/addon-operator/pkg/values/validation"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var _ = Describe("The schema, which is all that Deckhouse checks,", func() {
	var schemas *validation.SchemaStorage
	BeforeEach(func() {
		config, values, err := utils.ReadOpenAPIFiles("../../../openapi")
		Expect(err).NotTo(HaveOccurred())
		schemas, err = validation.NewSchemaStorage(config, values)
		Expect(err).NotTo(HaveOccurred())
	})
	bySchema := func(text string) error {
		values, err := utils.NewValuesFromBytes([]byte(text))
		Expect(err).NotTo(HaveOccurred())
		return schemas.ValidateConfigValues("settings", utils.Values{"settings": values})
	}
	// expectAgreement counts the refusals, so that a spec can tell that it has met both outcomes.
	var refused int
	BeforeEach(func() { refused = 0 })
	expectAgreement := func(text, field string) {
		GinkgoHelper()
		if settings.Check([]byte(text)) == nil {
			Expect(bySchema(text)).To(Succeed(), text)
			return
		}
		refused++
		Expect(bySchema(text)).To(MatchError(ContainSubstring(field)), text)
	}

	It("compares a request with its limit as Kubernetes does", func() {
		quantities := []string{
			`0`, `0.7`, `"700m"`, `"0.701"`, `1.1`, `"1100m"`, `"1k"`, `"1Ki"`, `1024`,
			`"1M"`, `"1Mi"`, `"1536Mi"`, `"1.5Gi"`, `"1610612737"`, `"2G"`, `"1T"`, `"1Ti"`,
		}
		for _, request := range quantities {
			for _, limit := range quantities {
				const format = `{"worker": {"resources": {"requests": {"memory": %s}, "limits": {"memory": %s}}}}`
				expectAgreement(fmt.Sprintf(format, request, limit), "worker.resources")
			}
		}
		Expect(refused).To(Equal(132))
		for _, resources := range []string{
			`{"requests": {"cpu": 2, "memory": 1}, "limits": {"cpu": "1500m"}}`,
			`{"requests": {"cpu": 2}, "limits": {"memory": 1}}`,
			`{}`,
		} {
			expectAgreement(`{"builds": {"resources": `+resources+`}}`, "builds.resources")
		}
		Expect(refused).To(Equal(133))
	})

	It("takes the labels that Kubernetes takes", func() {
		long := strings.Repeat
		texts := []string{
			"", "a", "A_b.c-9", "a b", "-a", "a-", "a\n", "ü", "a/b", "A/b", "a..b/c", "a/b/c", "/a", "a/",
			long("a", 63), long("a", 64), long("a", 253) + "/a", long("a", 254) + "/a",
		}
		for _, text := range texts {
			for _, labels := range []map[string]string{{text: "a"}, {"a": text}} {
				expectAgreement(`{"worker": {"nodeSelector": `+fixture.JSON(labels)+`}}`, "worker.nodeSelector")
				expectAgreement(`{"monitoring": {"labels": `+fixture.JSON(labels)+`}}`, "monitoring.labels")
			}
		}
		Expect(refused).To(Equal(54))
	})

	It("requires a certificate in trustedCA", func() {
		ca, key := fixture.Certificate(time.Now())
		for _, text := range []string{
			"", ca, ca + ca, "# Főtanúsítvány\n" + ca, strings.ReplaceAll(ca, "\n", "\r\n"), strings.TrimSpace(ca),
			"text", key, strings.ReplaceAll(ca, "\n", " "), ca[:200],
			"-----BEGIN CERTIFICATE-----\n...\n-----END CERTIFICATE-----\n",
		} {
			expectAgreement(`{"trustedCA": `+fixture.JSON(text)+`}`, "trustedCA")
		}
		Expect(refused).To(Equal(5))
	})

	DescribeTable("refuses what would fail the Helm release",
		func(text, message string) {
			Expect(bySchema(`{"proxy": {"httpProxy": "http://ü:1", "noProxy": ["a"]}}`)).To(Succeed())
			Expect(bySchema(text)).To(MatchError(ContainSubstring(message)))
		},
		Entry("a control character in the CA", `{"trustedCA": "\u007f"}`, "trustedCA has a control character"),
		Entry("one in a proxy", `{"proxy": {"httpsProxy": "a\u0086"}}`, "proxy has a control character"),
		Entry("one in a list", `{"proxy": {"noProxy": ["a", "\uffff"]}}`, "proxy has a control character"),
		Entry("a CA of many bytes", `{"trustedCA": "`+strings.Repeat("𝒜", 1000)+`"}`, "not ASCII"),
		Entry("an entry of many bytes", `{"proxy": {"noProxy": ["`+strings.Repeat("ü", 65)+`"]}}`, "128 bytes"),
		Entry("a list without end", `{"proxy": {"noProxy": [`+strings.Repeat(`"a", `, 256)+`"a"]}}`, "at most 256"),
	)

	DescribeTable("names a value of the wrong type, and does not fail on its own rules",
		func(text, field string) {
			Expect(bySchema(text)).To(MatchError(And(ContainSubstring(field), Not(ContainSubstring("evaluate")))))
		},
		Entry(nil, `{"trustedCA": 1}`, "trustedCA"),
		Entry(nil, `{"worker": {"nodeSelector": ["a"]}}`, "nodeSelector"),
		Entry(nil, `{"worker": {"nodeSelector": {"a": true}}}`, "nodeSelector.a"),
		Entry(nil, `{"proxy": {"httpProxy": 1, "noProxy": [{}]}}`, "noProxy"),
		Entry(nil, `{"worker": {"resources": "big"}}`, "resources"),
		Entry(nil, `{"worker": {"resources": {"requests": null, "limits": 1}}}`, "limits"),
		Entry(nil, `{"worker": {"resources": {"requests": {"cpu": "many"}, "limits": {"cpu": true}}}}`, "requests.cpu"),
	)
})

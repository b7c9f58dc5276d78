package certificate_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"time"

	tlscertificate "github.com/deckhouse/module-sdk/common-hooks/tls-certificate"
	"github.com/deckhouse/module-sdk/pkg"
	sdkcertificate "github.com/deckhouse/module-sdk/pkg/certificate"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/kernelmodules/kernel-modules/internal/controller/certificate"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

type pair = tlscertificate.CertValues

// secret is both the snapshots of a run and their only item. A nil secret does not exist.
type secret struct{ pair }

func (s *secret) Get(string) []pkg.Snapshot {
	if s == nil {
		return nil
	}
	return []pkg.Snapshot{s}
}

func (s *secret) String() string {
	return fixture.JSON(sdkcertificate.Certificate{CA: []byte(s.CA), Cert: []byte(s.Crt), Key: []byte(s.Key)})
}

func (s *secret) UnmarshalTo(into any) error { return json.Unmarshal([]byte(s.String()), into) }

// reconcile runs the hook with the given values as JSON, and returns the certificate that it sets, or nil.
func reconcile(stored *secret, valuesJSON string) *pair {
	GinkgoHelper()
	collector := &helmValues{current: valuesJSON}
	input := &pkg.HookInput{Snapshots: stored, Values: collector}
	Expect(certificate.Reconcile(context.Background(), input)).To(Succeed())
	return collector.set
}

// helmValues keeps what the hook sets.
type helmValues struct {
	pkg.OutputPatchableValuesCollector
	current string
	set     *pair
}

func (v *helmValues) Exists(path string) bool { return gjson.Get(v.current, path).Exists() }

func (v *helmValues) Set(path string, value any) {
	Expect(path).To(Equal("kernelModules.internal.certificate"))
	v.set = fixture.FromYAML[pair](fixture.JSON(value))
}

func issuedAt(issued time.Time) *secret {
	crt, key := fixture.Certificate(issued, certificate.DNSName, certificate.MetricsDNSName)
	return &secret{pair{CA: crt, Crt: crt, Key: key}}
}

func expectTrusted(served *pair, bundle string) {
	GinkgoHelper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	parsed, err := tls.X509KeyPair([]byte(served.Crt), []byte(served.Key))
	Expect(err).NotTo(HaveOccurred())
	for _, name := range []string{certificate.DNSName, certificate.MetricsDNSName} {
		Expect(parsed.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name})).NotTo(BeEmpty())
	}
}

// known are values that have a certificate.
const known = `{"kernelModules": {"internal": {"certificate": {"crt": "known"}}}}`

var _ = Describe("The webhook's certificate", func() {
	It("is issued for both servers, and then kept", func() {
		issued := reconcile(nil, "")
		expectTrusted(issued, issued.CA)
		Expect(reconcile(&secret{*issued}, "")).To(Equal(issued))
	})

	It("is kept if the last release has issued it", func() {
		stored := issuedAt(time.Now())
		Expect(reconcile(stored, "")).To(Equal(&stored.pair))
	})

	It("is renewed before it ends, with a CA bundle that trusts the old pods and the new", func() {
		old := issuedAt(time.Now().AddDate(0, -10, 0))
		renewed := reconcile(old, "")
		Expect(renewed.Crt).NotTo(Equal(old.Crt))
		expectTrusted(renewed, renewed.CA)
		expectTrusted(&old.pair, renewed.CA)
		Expect(reconcile(&secret{*renewed}, "")).To(Equal(renewed))
	})

	It("is renewed after it has ended, also if the values still have it", func() {
		renewed := reconcile(issuedAt(time.Now().AddDate(-2, 0, 0)), known)
		expectTrusted(renewed, renewed.CA)
	})

	It("stays as it is in the values when its Secret is deleted", func() {
		Expect(reconcile(nil, known)).To(BeNil())
	})

	DescribeTableSubtree("when its Secret is damaged", func(damage func(*secret)) {
		var damaged *secret
		BeforeEach(func() {
			damaged = issuedAt(time.Now())
			damage(damaged)
		})

		It("stays as it is in the values", func() {
			Expect(reconcile(damaged, known)).To(BeNil())
		})

		It("is issued again if the values have none", func() {
			issued := reconcile(damaged, "")
			expectTrusted(issued, issued.CA)
		})
	},
		Entry("with a key that cannot be read", func(s *secret) { s.Key = "not a key" }),
		Entry("with a CA that cannot be read", func(s *secret) { s.CA = "not a certificate" }),
		Entry("with another certificate's CA", func(s *secret) { s.CA = issuedAt(time.Now()).CA }),
	)
})

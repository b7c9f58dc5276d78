package certificate_test

import (
	"crypto/tls"
	"crypto/x509"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/controller/certificate"
)

var _ = It("renews a certificate before it ends, with a CA bundle that trusts the old pods and the new", func() {
	start := time.Unix(2e9, 0)
	later := start.AddDate(0, 10, 0)
	first, err := new(certificate.Bundle).Renew(start)
	Expect(err).NotTo(HaveOccurred())
	Expect(first.IsGood(start)).To(BeTrue())
	Expect(first.IsGood(later)).To(BeFalse())

	second, err := first.Renew(later)
	Expect(err).NotTo(HaveOccurred())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(second.CA))
	for _, bundle := range []certificate.Bundle{first, second} {
		pair, err := tls.X509KeyPair([]byte(bundle.Certificate), []byte(bundle.Key))
		Expect(err).NotTo(HaveOccurred())
		Expect(pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: certificate.DNSName, CurrentTime: later})).NotTo(BeEmpty())
	}
})

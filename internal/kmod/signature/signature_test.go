package signature_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/smallstep/pkcs7"

	"github.com/kernelmodules/kernel-modules/internal/kmod/signature"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

const magic = "~Module signature appended~\n"

var (
	module   = fixture.KernelModule("acme", "6.1")
	rsaKey   = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })
	ecdsaKey = sync.OnceValue(func() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)) })
)

func certificateFor(key crypto.Signer, name string) []byte {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	return must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
}

func pkcs8(key crypto.Signer) []byte { return must(x509.MarshalPKCS8PrivateKey(key)) }

func asPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

var _ = Describe("A signer", func() {
	DescribeTable("appends a signature that verifies, and that has no certificate or attribute",
		func(newKey func() (key crypto.Signer, encoded []byte)) {
			key, encoded := newKey()
			certificate := certificateFor(key, "Acme")
			signed := must(must(signature.NewSigner(encoded, certificate)).Sign(module))
			Expect(string(signed)).To(HaveSuffix(magic))
			Expect(signature.Issuer(signed)).To(Equal("CN=Acme"))

			content, message := signature.Split(signed)
			Expect(content).To(Equal(module))
			parsed := must(pkcs7.Parse(message))
			Expect(parsed.Certificates).To(BeEmpty())
			Expect(parsed.Signers[0].AuthenticatedAttributes).To(BeEmpty())
			parsed.Content, parsed.Certificates = content, []*x509.Certificate{must(x509.ParseCertificate(certificate))}
			Expect(parsed.Verify()).To(Succeed())
		},
		Entry("RSA, PKCS#1 in DER", func() (crypto.Signer, []byte) {
			return rsaKey(), x509.MarshalPKCS1PrivateKey(rsaKey())
		}),
		Entry("RSA, PKCS#8 in PEM", func() (crypto.Signer, []byte) {
			return rsaKey(), asPEM("PRIVATE KEY", pkcs8(rsaKey()))
		}),
		Entry("ECDSA, PKCS#8 in DER", func() (crypto.Signer, []byte) { return ecdsaKey(), pkcs8(ecdsaKey()) }),
		Entry("ECDSA, SEC 1 in DER", func() (crypto.Signer, []byte) {
			return ecdsaKey(), must(x509.MarshalECPrivateKey(ecdsaKey()))
		}),
	)

	It("takes the key and the certificate from one PEM file, and replaces an earlier signature", func() {
		first := must(signature.NewSigner(pkcs8(rsaKey()), certificateFor(rsaKey(), "First")))
		certificate := asPEM("CERTIFICATE", certificateFor(rsaKey(), "Second"))
		both := slices.Concat(asPEM("PRIVATE KEY", pkcs8(rsaKey())), certificate)
		signed := must(must(signature.NewSigner(both, both)).Sign(must(first.Sign(module))))
		content, _ := signature.Split(signed)
		Expect(content).To(Equal(module))
		Expect(signature.Issuer(signed)).To(Equal("CN=Second"))
	})

	It("does not sign a file that is not a module", func() {
		signer := must(signature.NewSigner(pkcs8(ecdsaKey()), certificateFor(ecdsaKey(), "Acme")))
		Expect(signer.Sign([]byte("<html>"))).Error().To(MatchError(ContainSubstring("not a kernel module")))
	})

	DescribeTable("refuses",
		func(key func() []byte, message string) {
			_, err := signature.NewSigner(key(), certificateFor(ecdsaKey(), "Acme"))
			Expect(err).To(MatchError(ContainSubstring(message)))
		},
		Entry("another certificate's key", func() []byte { return pkcs8(rsaKey()) }, "does not match the certificate"),
		Entry("an encrypted key", func() []byte { return asPEM("ENCRYPTED PRIVATE KEY", nil) }, "has a passphrase"),
		Entry("text", func() []byte { return []byte("text") }, "not an RSA or ECDSA private key"),
		Entry("an Ed25519 key", func() []byte {
			return pkcs8(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		}, "not an RSA or ECDSA private key"),
	)

	It("refuses a certificate that it cannot read", func() {
		_, err := signature.NewSigner(pkcs8(ecdsaKey()), []byte("text"))
		Expect(err).To(MatchError(ContainSubstring("not X.509")))
	})
})

var _ = DescribeTable("The issuer of a module",
	func(trailer, issuer string) {
		Expect(signature.Issuer([]byte("module" + trailer))).To(Equal(issuer))
	},
	Entry("without a signature", "", ""),
	Entry("whose descriptor is cut off", magic, ""),
	Entry("whose signature is longer than the file", "\x00\x00\x02\x00\x00\x00\x00\x00\xff\xff\xff\xff"+magic, ""),
	Entry("whose signature is not PKCS#7", "x\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00\x01"+magic, "(unknown)"),
)

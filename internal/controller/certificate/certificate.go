// Package certificate issues the webhook's certificate.
package certificate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

const (
	// SecretName is the Secret that holds the Bundle.
	SecretName = "webhook-tls"
	// DNSName is the name under which the API server calls the webhook.
	DNSName = "webhook." + v1beta1.Namespace + ".svc"
	// MetricsDNSName is the exporter's, which serves the same certificate.
	MetricsDNSName = "metrics." + v1beta1.Namespace + ".svc"

	lifetime    = 365 * 24 * time.Hour
	renewBefore = 90 * 24 * time.Hour
)

// Bundle is a self-signed certificate with its key, as PEM.
type Bundle struct {
	Certificate string `json:"crt"`
	Key         string `json:"key"`
	// CA holds the certificate and the one before it, which pods serve until they have restarted.
	CA string `json:"ca"`
}

func (b *Bundle) leaf() *x509.Certificate {
	pair, err := tls.X509KeyPair([]byte(b.Certificate), []byte(b.Key))
	if err != nil || pair.Leaf.VerifyHostname(DNSName) != nil || pair.Leaf.VerifyHostname(MetricsDNSName) != nil {
		return nil
	}
	return pair.Leaf
}

// IsGood reports whether the Bundle is whole, and is not yet due for renewal.
func (b *Bundle) IsGood(now time.Time) bool {
	leaf := b.leaf()
	return leaf != nil && b.CA != "" && now.After(leaf.NotBefore) && now.Add(renewBefore).Before(leaf.NotAfter)
}

// Renew returns the Bundle that follows this one, which may be empty.
func (b *Bundle) Renew(now time.Time) (Bundle, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Bundle{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: DNSName}, DNSNames: []string{DNSName, MetricsDNSName},
		NotBefore: now.Add(-time.Hour), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Bundle{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	next := Bundle{Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), Key: string(keyPEM)}
	if next.CA = next.Certificate; b.leaf() != nil {
		next.CA += b.Certificate
	}
	return next, err
}

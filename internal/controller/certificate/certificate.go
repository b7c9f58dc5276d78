// Package certificate issues and renews the certificate of the webhook and the exporter, with module-sdk's hook.
package certificate

import (
	"context"
	"crypto/tls"
	"crypto/x509"

	tlscertificate "github.com/deckhouse/module-sdk/common-hooks/tls-certificate"
	"github.com/deckhouse/module-sdk/pkg"
	sdkcertificate "github.com/deckhouse/module-sdk/pkg/certificate"
	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

const (
	// SecretName is the Secret in which Helm stores the certificate, its key and its CA.
	SecretName = "webhook-tls"
	// DNSName is the name under which the API server calls the webhook.
	DNSName = "webhook." + v1beta1.Namespace + ".svc"
	// MetricsDNSName is the name under which Prometheus calls the exporter.
	MetricsDNSName = "metrics." + v1beta1.Namespace + ".svc"
)

// Settings tell module-sdk's hook what to issue.
var Settings = tlscertificate.GenSelfSignedTLSHookConf{
	CN:                   DNSName,
	SANs:                 func(*pkg.HookInput) []string { return []string{DNSName, MetricsDNSName} },
	Usages:               []certificatesv1.KeyUsage{certificatesv1.UsageSigning, certificatesv1.UsageServerAuth},
	Namespace:            v1beta1.Namespace,
	TLSSecretName:        SecretName,
	FullValuesPathPrefix: values.Certificate,
}

// Reconcile puts the Secret's certificate into the values, or a new one if that is about to expire.
// It runs module-sdk's hook, and keeps the webhook answering in two cases that that hook does not cover:
//
//   - If the Secret is deleted or damaged, the certificate in the values stays, and Helm's next run writes it back.
//   - After a renewal, the CA bundle still trusts the old certificate, which pods serve until they have restarted.
func Reconcile(ctx context.Context, input *pkg.HookInput) error {
	secret, stored := usableSecret(input.Snapshots)
	if secret == nil && input.Values.Exists(values.Certificate+".crt") {
		return nil
	}
	adapted := *input
	adapted.Snapshots = secret
	adapted.Values = trustingValues{OutputPatchableValuesCollector: input.Values, previous: stored}
	return tlscertificate.GenSelfSignedTLS(Settings)(ctx, &adapted)
}

// usableSecret returns the Secret's snapshot, or nil if the Secret is missing or damaged.
// It also returns the certificate that pods may be serving, which is "" if the Secret has no matching key pair.
func usableSecret(all pkg.Snapshots) (secret secretSnapshot, certificatePEM string) {
	for _, item := range all.Get(tlscertificate.InternalTLSSnapshotKey) {
		var stored sdkcertificate.Certificate
		if item.UnmarshalTo(&stored) != nil {
			continue
		}
		pair, err := tls.X509KeyPair(stored.Cert, stored.Key)
		if err != nil {
			continue
		}
		if isTrusted(pair.Leaf, stored.CA) {
			secret = secretSnapshot{item}
		}
		return secret, string(stored.Cert)
	}
	return nil, ""
}

// isTrusted reports whether a CA bundle trusts a certificate. It ignores expiry, which module-sdk's hook deals with.
func isTrusted(leaf *x509.Certificate, bundle []byte) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: leaf.NotBefore})
	return err == nil
}

// secretSnapshot implements pkg.Snapshots for a hook that has one binding.
type secretSnapshot []pkg.Snapshot

func (s secretSnapshot) Get(string) []pkg.Snapshot { return s }

// trustingValues adds the previous certificate to the CA bundle of a new one.
type trustingValues struct {
	pkg.OutputPatchableValuesCollector
	previous string
}

func (v trustingValues) Set(path string, value any) {
	if issued, ok := value.(tlscertificate.CertValues); ok && issued.Crt != v.previous {
		issued.CA += v.previous
		value = issued
	}
	v.OutputPatchableValuesCollector.Set(path, value)
}

package signature

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"k8s.io/client-go/util/keyutil"
)

// Signer is a private key with its certificate.
type Signer struct {
	key         crypto.Signer
	certificate *x509.Certificate
}

// NewSigner reads a key and its certificate. Each may be PEM or DER. The errors never quote the key.
func NewSigner(key, certificate []byte) (*Signer, error) {
	private, err := parseKey(key)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(certificateDER(certificate))
	if err != nil {
		return nil, fmt.Errorf("the certificate is not X.509 in PEM or DER: %w", err)
	}
	public, ok := private.Public().(interface{ Equal(crypto.PublicKey) bool })
	if !ok || !public.Equal(parsed.PublicKey) {
		return nil, fmt.Errorf("the key does not match the certificate of %q", parsed.Subject)
	}
	return &Signer{key: private, certificate: parsed}, nil
}

// certificateDER returns the first certificate of a PEM file. If there is none, it assumes that data is DER.
func certificateDER(data []byte) []byte {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			return block.Bytes
		}
	}
	return data
}

func parseKey(data []byte) (crypto.Signer, error) {
	if bytes.Contains(data, []byte("ENCRYPTED")) {
		return nil, errors.New("the key has a passphrase; remove the passphrase first")
	}
	key, err := keyutil.ParsePrivateKeyPEM(data)
	if err != nil {
		key, err = x509.ParsePKCS8PrivateKey(data)
	}
	if err != nil {
		key, err = x509.ParseECPrivateKey(data)
	}
	if err != nil {
		key, _ = x509.ParsePKCS1PrivateKey(data)
	}
	switch key := key.(type) {
	case *rsa.PrivateKey:
		if key != nil {
			return key, nil
		}
	case *ecdsa.PrivateKey:
		return key, nil
	}
	return nil, errors.New("the key is not an RSA or ECDSA private key in PEM or DER")
}

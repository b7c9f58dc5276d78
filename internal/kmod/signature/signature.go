// Package signature signs kernel modules as the kernel expects: a detached PKCS#7
// message without attributes or certificates, after the module's uncompressed bytes.
package signature

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	"github.com/smallstep/pkcs7"
	"k8s.io/client-go/util/keyutil"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
)

const (
	magic = "~Module signature appended~\n"
	// The message is followed by a descriptor: eight bytes that say PKCS#7, and then its length.
	descriptor     = "\x00\x00\x02\x00\x00\x00\x00\x00"
	descriptorSize = len(descriptor) + 4
)

// Signer is a private key with its certificate.
type Signer struct {
	key         crypto.Signer
	certificate *x509.Certificate
}

// NewSigner takes each as PEM or DER. Its errors never quote the key.
func NewSigner(key, certificate []byte) (*Signer, error) {
	private, err := parseKey(key)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(certificate); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificate = block.Bytes
			break
		}
	}
	parsed, err := x509.ParseCertificate(certificate)
	if err != nil {
		return nil, fmt.Errorf("the certificate is not X.509 in PEM or DER: %w", err)
	}
	if public, ok := private.Public().(interface{ Equal(crypto.PublicKey) bool }); !ok || !public.Equal(parsed.PublicKey) {
		return nil, fmt.Errorf("the key does not match the certificate of %q", parsed.Subject)
	}
	return &Signer{key: private, certificate: parsed}, nil
}

func parseKey(data []byte) (crypto.Signer, error) {
	if bytes.Contains(data, []byte("ENCRYPTED")) {
		return nil, errors.New("the key has a passphrase; give it without one")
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

// Sign returns a module with this signature in place of any that it had: the kernel reads only the last.
func (s *Signer) Sign(module []byte) ([]byte, error) {
	for unsigned, message := Split(module); message != nil; unsigned, message = Split(module) {
		module = unsigned
	}
	if _, err := modfile.ReadInfo(bytes.NewReader(module)); err != nil {
		return nil, err
	}
	signed, err := pkcs7.NewSignedData(module)
	if err != nil {
		return nil, err
	}
	signed.SetDigestAlgorithm(pkcs7.OIDDigestAlgorithmSHA256)
	if _, isRSA := s.key.(*rsa.PrivateKey); isRSA {
		signed.SetEncryptionAlgorithm(pkcs7.OIDEncryptionAlgorithmRSA)
	} else {
		signed.SetEncryptionAlgorithm(pkcs7.OIDDigestAlgorithmECDSASHA256)
	}
	if err := signed.SignWithoutAttr(s.certificate, s.key, pkcs7.SignerInfoConfig{}); err != nil {
		return nil, err
	}
	signed.Detach()
	// The library's Finish would add the certificate.
	content, err := asn1.Marshal(*signed.GetSignedData())
	if err != nil {
		return nil, err
	}
	message, err := asn1.Marshal(struct {
		Type    asn1.ObjectIdentifier
		Content asn1.RawValue
	}{pkcs7.OIDSignedData, asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: content}})
	if err != nil {
		return nil, err
	}
	return slices.Concat(module, message, binary.BigEndian.AppendUint32([]byte(descriptor), uint32(len(message))), []byte(magic)), nil
}

// SignFile returns the content that a module's file has once it is signed, compressed as it was.
func (s *Signer) SignFile(path string) ([]byte, error) {
	module, err := modfile.Read(path)
	if err == nil {
		module, err = s.Sign(module)
	}
	if err != nil {
		return nil, err
	}
	return modfile.Compress(path, module)
}

// Split returns what a module's last signature covers, and its PKCS#7 message, which is nil if it has none.
func Split(module []byte) (content, message []byte) {
	rest, ok := bytes.CutSuffix(module, []byte(magic))
	end := len(rest) - descriptorSize
	if !ok || end < 0 {
		return module, nil
	}
	size := int64(binary.BigEndian.Uint32(rest[len(rest)-4:]))
	if size > int64(end) {
		return module, nil
	}
	return rest[:end-int(size)], rest[end-int(size) : end]
}

// Issuer names who issued the certificate of a module's signature, or returns "" for an unsigned module.
func Issuer(module []byte) string {
	_, message := Split(module)
	if message == nil {
		return ""
	}
	var sequence pkix.RDNSequence
	if parsed, err := pkcs7.Parse(message); err == nil && len(parsed.Signers) > 0 {
		_, _ = asn1.Unmarshal(parsed.Signers[0].IssuerAndSerialNumber.IssuerName.FullBytes, &sequence)
	}
	return cmp.Or(sequence.String(), "(unknown)")
}

// Package signature signs kernel modules, and reads their signatures.
//
// A signed module consists of the module's uncompressed bytes, a detached PKCS#7 message without attributes or
// certificates, a descriptor, and a fixed string.
package signature

import (
	"bytes"
	"cmp"
	"crypto/rsa"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"slices"

	"github.com/smallstep/pkcs7"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
)

const (
	magic = "~Module signature appended~\n"
	// A descriptor has eight bytes that stand for PKCS#7, and then four bytes with the length of the message.
	descriptor     = "\x00\x00\x02\x00\x00\x00\x00\x00"
	descriptorSize = len(descriptor) + 4
)

// Sign returns a module with a new signature. It removes any earlier signatures, because the kernel reads only the
// last one.
func (s *Signer) Sign(module []byte) ([]byte, error) {
	module = withoutSignatures(module)
	if _, err := modfile.ReadInfo(bytes.NewReader(module)); err != nil {
		return nil, err
	}
	message, err := s.messageFor(module)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.AppendUint32(nil, uint32(len(message)))
	return slices.Concat(module, message, []byte(descriptor), size, []byte(magic)), nil
}

func withoutSignatures(module []byte) []byte {
	for {
		content, message := Split(module)
		if message == nil {
			return module
		}
		module = content
	}
}

// messageFor returns the PKCS#7 message that signs a module.
func (s *Signer) messageFor(module []byte) ([]byte, error) {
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
	// The message is encoded here, because the library's method Finish would add the certificate to it.
	content, err := asn1.Marshal(*signed.GetSignedData())
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(struct {
		Type    asn1.ObjectIdentifier
		Content asn1.RawValue
	}{pkcs7.OIDSignedData, asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: content}})
}

// SignFile returns a signed copy of the module in a file, with the same compression. It does not change the file.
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

// Split returns the bytes that a module's last signature covers, and the PKCS#7 message of that signature.
// If the module is not signed, the message is nil.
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

// Issuer returns the issuer of the certificate with which a module was signed, or "" if it is not signed.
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

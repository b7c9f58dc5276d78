package credentials

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
)

// sealFormat begins every sealed text, and stands for the algorithms and for the JSON of a Delivery.
const sealFormat = "v1:"

// Delivery holds the logins of several Modules, by the key that a Module's entry names in pullSecret.
type Delivery map[string]Logins

// Logins is the secret part of a Module's Set.
type Logins struct {
	// Version is the Set's LoginsVersion.
	Version string  `json:"version"`
	Logins  []Login `json:"logins,omitempty"`
	// Problem says why Logins is empty.
	Problem string `json:"problem,omitempty"`
}

// Key is a node's private key.
type Key struct {
	private *ecdh.PrivateKey
}

// NewKey returns a random Key.
func NewKey() (*Key, error) {
	private, err := ecdh.X25519().GenerateKey(nil)
	return &Key{private}, err
}

// MarshalText implements encoding.TextMarshaler.
func (k *Key) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, k.private.Bytes()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err == nil {
		k.private, err = ecdh.X25519().NewPrivateKey(data)
	}
	return err
}

// Public returns the public key, as Seal takes it.
func (k *Key) Public() string {
	return base64.StdEncoding.EncodeToString(k.private.PublicKey().Bytes())
}

// Seal encrypts logins so that only the owner of a public key can read them.
func Seal(publicKey string, delivery Delivery) (string, error) {
	data, err := base64.StdEncoding.DecodeString(publicKey)
	if err != nil {
		return "", err
	}
	recipient, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(data)
	if err != nil {
		return "", err
	}
	plain, err := json.Marshal(delivery)
	if err != nil {
		return "", err
	}
	sealed, err := hpke.Seal(recipient, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(sealFormat), plain)
	if err != nil {
		return "", err
	}
	return sealFormat + base64.StdEncoding.EncodeToString(sealed), nil
}

// Open decrypts what Seal has encrypted for this key.
func (k *Key) Open(text string) (Delivery, error) {
	encoded, isKnown := strings.CutPrefix(text, sealFormat)
	if !isKnown {
		return nil, errors.New("the logins are not in a format that this release reads")
	}
	sealed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	private, err := hpke.NewDHKEMPrivateKey(k.private)
	if err != nil {
		return nil, err
	}
	plain, err := hpke.Open(private, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(sealFormat), sealed)
	if err != nil {
		return nil, err
	}
	var delivery Delivery
	return delivery, json.Unmarshal(plain, &delivery)
}

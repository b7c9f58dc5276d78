// Package oci groups the code that handles container images, whatever is in them.
//
//   - registry is the one way to reach a registry.
//   - archive reads images from tar files.
//   - unpack writes the files of an image's layers to a directory.
//   - credentials reads pull secrets.
//
// This package itself only names images and what a registry may answer. It does no I/O, so decide may import it.
// No package of the group imports decide, controller or worker.
package oci

import (
	"errors"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// These errors stand for a registry's answer. Any other error means that the registry gave no usable answer.
var (
	ErrAbsent = errors.New("the image is not there")
	ErrDenied = errors.New("access is denied; check the image's name and the pull secret")
)

// Location is an image's name, and how its registry may be reached.
type Location struct {
	Image string             `json:"image"`
	TLS   v1beta1.TLSOptions `json:"tls,omitzero"`
}

// Network holds the settings that apply to every connection to a registry.
type Network struct {
	// TrustedCA holds PEM certificates that are trusted in addition to the system's.
	TrustedCA string `json:"trustedCA,omitempty"`
	// Proxy is the proxy to use. If it is nil, the environment variables decide.
	Proxy *Proxy `json:"proxy,omitempty"`
}

// Proxy is the setting "proxy".
type Proxy struct {
	HTTPProxy  string   `json:"httpProxy,omitempty"`
	HTTPSProxy string   `json:"httpsProxy,omitempty"`
	NoProxy    []string `json:"noProxy,omitempty"`
}

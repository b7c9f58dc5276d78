package images

import (
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod"
	"github.com/kernelmodules/kernel-modules/internal/oci"
)

// Where the pod has what its order refers to.
const (
	OrderFile = "/run/order/order.json"
	// PullSecretsDir has a directory for each pull secret. They are tried in the order of their names.
	PullSecretsDir  = "/run/pull-secrets"
	BuildSecretsDir = "/run/build-secrets"
	KeyFile         = "/run/signing/key/key"
	CertFile        = "/run/signing/cert/cert"
	HostModulesDir  = "/host/lib/modules"
	HostSourcesDir  = "/host/usr/src"
	WorkDir         = "/work"
)

// Order is the work of one pod. It has either Build or Sign.
type Order struct {
	Network      oci.Network `json:"network"`
	Architecture string      `json:"architecture"`

	Build *BuildOrder `json:"build,omitempty"`
	Sign  *SignOrder  `json:"sign,omitempty"`

	// To is where the result goes. It is nil for a trial.
	To     *oci.Location       `json:"to,omitempty"`
	Origin v1beta1.ImageOrigin `json:"origin"`

	// Expect is what the result of a trial must be able to do.
	Expect *kmod.Expectation `json:"expect,omitempty"`
	// Files are the globs to sign. The trial of a build only looks for them.
	Files []string `json:"files,omitempty"`
}

// BuildOrder is a Dockerfile and what it is given.
type BuildOrder struct {
	Dockerfile string             `json:"dockerfile"`
	Args       []v1beta1.BuildArg `json:"args"`
	Secrets    []string           `json:"secrets,omitempty"`
	// InsecureBase allows plain HTTP and any certificate for base images. Buildah has one switch for both.
	InsecureBase bool `json:"insecureBase,omitempty"`
	// HeadersOf is the kernel whose headers the node lends, or "".
	HeadersOf string `json:"headersOf,omitempty"`
}

// SignOrder names the image to sign.
type SignOrder struct {
	// From is nil if there is only the key to check: a trial's build pushes nothing that could be signed.
	From *oci.Location `json:"from,omitempty"`
}

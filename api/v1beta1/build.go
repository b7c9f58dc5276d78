package v1beta1

import corev1 "k8s.io/api/core/v1"

// Build describes how to build a kmod image.
type Build struct {
	// DockerfileConfigMap names a ConfigMap whose key "dockerfile" is built.
	DockerfileConfigMap *corev1.LocalObjectReference `json:"dockerfileConfigMap"`

	// BuildArgs are passed to the build.
	BuildArgs []BuildArg `json:"buildArgs,omitempty"`

	// Secrets are mounted under /run/secrets during the build.
	Secrets []corev1.LocalObjectReference `json:"secrets,omitempty"`

	// BaseImageRegistryTLS relaxes how the registries of base images are reached.
	BaseImageRegistryTLS *TLSOptions `json:"baseImageRegistryTLS,omitempty"`

	// Selector holds the labels of the nodes that may run the build.
	Selector map[string]LabelValue `json:"selector,omitempty"`

	// UseNodeHeaders runs the build on a node that has the kernel, and gives it that node's /usr/src and /lib/modules.
	UseNodeHeaders bool `json:"useNodeHeaders,omitempty"`

	// KanikoParams is accepted for compatibility and has no effect.
	KanikoParams *KanikoParams `json:"kanikoParams,omitempty"`
}

// BuildArg is one build argument.
type BuildArg struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// KanikoParams is accepted for compatibility and has no effect.
type KanikoParams struct {
	Tag string `json:"tag,omitempty"`
}

// Sign describes how to sign the modules of a kmod image.
type Sign struct {
	// KeySecret names a Secret whose key "key" is the private key.
	KeySecret *corev1.LocalObjectReference `json:"keySecret"`

	// CertSecret names a Secret whose key "cert" is the certificate.
	CertSecret *corev1.LocalObjectReference `json:"certSecret"`

	// FilesToSign are paths or globs under dirName. They may hold variables.
	FilesToSign []string `json:"filesToSign,omitempty"`

	// UnsignedImage is the image to sign when there is no build. It may hold variables.
	UnsignedImage string `json:"unsignedImage,omitempty"`

	// UnsignedImageRegistryTLS relaxes how the registry of unsignedImage is reached.
	UnsignedImageRegistryTLS *TLSOptions `json:"unsignedImageRegistryTLS,omitempty"`
}

package v1beta1

import corev1 "k8s.io/api/core/v1"

// DefaultDirName is the directory of an image that holds lib/modules, if dirName is not set.
const DefaultDirName = "/opt"

// ModuleLoaderSpec describes a kernel module and where its binaries come from.
type ModuleLoaderSpec struct {
	// Container describes the kmod images, and how to load the kernel module from them.
	Container ModuleLoaderContainerSpec `json:"container"`

	// ServiceAccountName names a ServiceAccount in the Module's namespace.
	// Its pull secrets are used to pull the kmod images.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// LoadAtBoot installs a systemd unit on each node that loads the kernel module early in every boot, before the
	// network and the container runtime start. The Modules that this one depends on are then loaded at boot too.
	LoadAtBoot bool `json:"loadAtBoot,omitempty"`
}

// ModuleLoaderContainerSpec holds the settings for all kernels, and the mappings that override them for some.
type ModuleLoaderContainerSpec struct {
	// Modprobe says what to load and how.
	Modprobe ModprobeSpec `json:"modprobe"`

	// KernelMappings choose an image for each kernel. A node uses the first mapping that matches it.
	// If there are no mappings and no source, the kernel module is loaded from the node's own /lib/modules.
	KernelMappings []KernelMapping `json:"kernelMappings,omitempty"`

	// ContainerImage is the image for the mappings that do not set one.
	// It may contain variables, such as ${KERNEL_FULL_VERSION}.
	// If source or build has no containerImage, the result goes into a store inside the cluster.
	ContainerImage string `json:"containerImage,omitempty"`

	// ImagePullPolicy is Always, IfNotPresent or Never. It has the same default as in a pod.
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// RegistryTLS relaxes the TLS checks for the registry of the kmod image.
	RegistryTLS *TLSOptions `json:"registryTLS,omitempty"`

	// InTreeModulesToRemove lists kernel modules that the worker unloads before it loads this one.
	// It loads them again when it unloads this one.
	InTreeModulesToRemove []string `json:"inTreeModulesToRemove,omitempty"`

	// InTreeModuleToRemove is the older form of inTreeModulesToRemove, for one kernel module.
	InTreeModuleToRemove string `json:"inTreeModuleToRemove,omitempty"`

	// BlacklistInTreeModules stops the node from loading inTreeModulesToRemove when it boots.
	BlacklistInTreeModules bool `json:"blacklistInTreeModules,omitempty"`

	// UnloadPolicy is WhenUnwanted, the default, or Never.
	// With Never, the kernel module stays loaded until the node reboots.
	UnloadPolicy UnloadPolicy `json:"unloadPolicy,omitempty"`

	// Version lets you choose when each node is upgraded, with the node label
	// kmm.node.kubernetes.io/version-module.<namespace>.<name>. If the label equals this version, the node loads this
	// spec. If it has another value, the node keeps what it has. If it is absent, the node unloads the kernel module.
	Version string `json:"version,omitempty"`

	// Source is the driver's source code, which the cluster builds for each kernel. It needs no kernelMappings.
	Source *Source `json:"source,omitempty"`

	// Build describes how to build the image in the cluster from a Dockerfile. Set this or source.
	Build *Build `json:"build,omitempty"`

	// Sign describes how to sign the image's kernel modules in the cluster.
	Sign *Sign `json:"sign,omitempty"`
}

// UnloadPolicy says whether the worker may unload a kernel module.
type UnloadPolicy string

// The unload policies.
const (
	UnloadWhenUnwanted UnloadPolicy = "WhenUnwanted"
	UnloadNever        UnloadPolicy = "Never"
)

// KernelMapping gives the image for the kernels that it matches.
type KernelMapping struct {
	// Literal matches one kernel release. Set this or regexp.
	Literal string `json:"literal,omitempty"`

	// Regexp is a Go regular expression that matches kernel releases. It is not anchored. Set this or literal.
	Regexp string `json:"regexp,omitempty"`

	// NodeSelector limits the mapping to the nodes that have these labels.
	// Use it if different distributions or architectures have kernels with the same release.
	NodeSelector map[string]LabelValue `json:"nodeSelector,omitempty"`

	// ContainerImage replaces container.containerImage for this mapping. It may contain variables.
	ContainerImage string `json:"containerImage,omitempty"`

	// RegistryTLS replaces container.registryTLS for this mapping, even if it is empty.
	RegistryTLS *TLSOptions `json:"registryTLS,omitempty"`

	// InTreeModulesToRemove replaces container.inTreeModulesToRemove for this mapping, even if it is empty.
	// +optional
	InTreeModulesToRemove []string `json:"inTreeModulesToRemove,omitzero"`

	// InTreeModuleToRemove is the older form of inTreeModulesToRemove, for one kernel module.
	InTreeModuleToRemove string `json:"inTreeModuleToRemove,omitempty"`

	// Source replaces container.source and container.build for this mapping.
	Source *Source `json:"source,omitempty"`

	// Build is merged with container.build for this mapping, and takes precedence over it and over container.source.
	Build *Build `json:"build,omitempty"`

	// Sign is merged with container.sign for this mapping, and takes precedence over it.
	Sign *Sign `json:"sign,omitempty"`
}

// ModprobeSpec says what modprobe loads and with which arguments.
type ModprobeSpec struct {
	// ModuleName is the kernel module to load. Set this or rawArgs.
	ModuleName string `json:"moduleName,omitempty"`

	// Parameters are the kernel module's parameters, each as key=value. They follow its name in the modprobe command.
	Parameters []string `json:"parameters,omitempty"`

	// Options gives parameters to any kernel module that modprobe loads, such as a dependency.
	// The key is that kernel module's name.
	Options map[string][]string `json:"options,omitempty"`

	// DirName is the directory of the image that holds lib/modules.
	// +kubebuilder:default=/opt
	DirName string `json:"dirName,omitempty"`

	// Args are flags for modprobe. They come before the kernel module's name.
	Args *ModprobeArgs `json:"args,omitempty"`

	// RawArgs gives the whole command line of modprobe, instead of moduleName.
	// In it, /tmp/<dirName> stands for the image's dirName.
	RawArgs *ModprobeArgs `json:"rawArgs,omitempty"`

	// ModulesLoadingOrder orders several kernel modules. The first must be moduleName.
	// With [a, b, c], the worker loads c first and unloads a first.
	ModulesLoadingOrder []string `json:"modulesLoadingOrder,omitempty"`

	// FirmwarePath is a directory of the image. The worker copies its contents to the node's firmware directory.
	// With source, it is a directory of the source code, or one that the package installs.
	FirmwarePath string `json:"firmwarePath,omitempty"`

	// ModprobedDir is the absolute path of a directory of the image that has only regular files. Its *.conf files are
	// modprobe's configuration for the load and the unload. Their install and remove commands run as root on the node.
	ModprobedDir string `json:"modprobedDir,omitempty"`
}

// ModprobeArgs holds modprobe's arguments for a load and for an unload.
type ModprobeArgs struct {
	// Load holds the arguments for loading the kernel module.
	Load []string `json:"load,omitempty"`

	// Unload holds the arguments for unloading the kernel module.
	Unload []string `json:"unload,omitempty"`
}

// TLSOptions relax the TLS checks for a registry.
type TLSOptions struct {
	// Insecure allows plain HTTP.
	Insecure bool `json:"insecure,omitempty"`

	// InsecureSkipTLSVerify accepts any certificate from the registry.
	InsecureSkipTLSVerify bool `json:"insecureSkipTLSVerify,omitempty"`
}

package v1beta1

import corev1 "k8s.io/api/core/v1"

// DefaultDirName is where an image keeps lib/modules unless dirName says otherwise.
const DefaultDirName = "/opt"

// ModuleLoaderSpec describes a kernel module and where its binaries come from.
type ModuleLoaderSpec struct {
	// Container describes the kmod images and how to load from them.
	Container ModuleLoaderContainerSpec `json:"container"`

	// ServiceAccountName names a ServiceAccount in the Module's namespace whose pull secrets are used.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// ModuleLoaderContainerSpec holds what all kernels share, and the mappings that tell them apart.
type ModuleLoaderContainerSpec struct {
	// Modprobe says what to load and how.
	Modprobe ModprobeSpec `json:"modprobe"`

	// KernelMappings choose an image by kernel; the first that matches wins.
	// Without any, the module is loaded from the node's own module tree.
	KernelMappings []KernelMapping `json:"kernelMappings,omitempty"`

	// ContainerImage is the image of the mappings that name none. It may hold variables.
	ContainerImage string `json:"containerImage,omitempty"`

	// ImagePullPolicy is Always, IfNotPresent or Never, with the defaults of a pod.
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// RegistryTLS relaxes how the registry is reached.
	RegistryTLS *TLSOptions `json:"registryTLS,omitempty"`

	// InTreeModulesToRemove are unloaded before the load, and put back after the unload.
	InTreeModulesToRemove []string `json:"inTreeModulesToRemove,omitempty"`

	// InTreeModuleToRemove is the older form of inTreeModulesToRemove, for one module.
	InTreeModuleToRemove string `json:"inTreeModuleToRemove,omitempty"`

	// BlacklistInTreeModules keeps the host from loading inTreeModulesToRemove at boot.
	BlacklistInTreeModules bool `json:"blacklistInTreeModules,omitempty"`

	// UnloadPolicy is WhenUnwanted, the default, or Never, which leaves the module until the node reboots.
	UnloadPolicy UnloadPolicy `json:"unloadPolicy,omitempty"`

	// Version makes each node follow its version-module label: the module is loaded
	// where the label equals it, left alone where it differs, and unloaded where it is absent.
	Version string `json:"version,omitempty"`

	// Build describes how to build the image in the cluster.
	Build *Build `json:"build,omitempty"`

	// Sign describes how to sign the image's modules in the cluster.
	Sign *Sign `json:"sign,omitempty"`
}

// UnloadPolicy says whether a loaded module may be unloaded.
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

	// Regexp matches kernel releases with an unanchored Go regular expression. Set this or literal.
	Regexp string `json:"regexp,omitempty"`

	// NodeSelector limits the mapping to nodes with these labels, for when one
	// release means different kernels on different distributions or architectures.
	NodeSelector map[string]LabelValue `json:"nodeSelector,omitempty"`

	// ContainerImage replaces the top level's. It may hold variables.
	ContainerImage string `json:"containerImage,omitempty"`

	// RegistryTLS replaces the top level's, even when empty.
	RegistryTLS *TLSOptions `json:"registryTLS,omitempty"`

	// InTreeModulesToRemove replaces the top level's, even when empty.
	// +optional
	InTreeModulesToRemove []string `json:"inTreeModulesToRemove,omitzero"`

	// InTreeModuleToRemove is the older form of inTreeModulesToRemove, for one module.
	InTreeModuleToRemove string `json:"inTreeModuleToRemove,omitempty"`

	// Build is merged over the top level's.
	Build *Build `json:"build,omitempty"`

	// Sign is merged over the top level's.
	Sign *Sign `json:"sign,omitempty"`
}

// ModprobeSpec says what modprobe loads and with which arguments.
type ModprobeSpec struct {
	// ModuleName is the kernel module to load. Set this or rawArgs.
	ModuleName string `json:"moduleName,omitempty"`

	// Parameters follow the module's name on modprobe's command line, as in key=value.
	Parameters []string `json:"parameters,omitempty"`

	// Options gives parameters to any module of the load by its name, such as a dependency.
	Options map[string][]string `json:"options,omitempty"`

	// DirName is the directory of the image that holds lib/modules.
	// +kubebuilder:default=/opt
	DirName string `json:"dirName,omitempty"`

	// Args are flags for modprobe, placed before the module's name.
	Args *ModprobeArgs `json:"args,omitempty"`

	// RawArgs are modprobe's whole command lines. In them, /tmp/<dirName> stands for the image's dirName.
	RawArgs *ModprobeArgs `json:"rawArgs,omitempty"`

	// ModulesLoadingOrder starts with moduleName. Its last module is loaded first and unloaded last.
	ModulesLoadingOrder []string `json:"modulesLoadingOrder,omitempty"`

	// FirmwarePath is a directory of the image whose contents go to the node's firmware directory.
	FirmwarePath string `json:"firmwarePath,omitempty"`
}

// ModprobeArgs holds modprobe's arguments for each direction.
type ModprobeArgs struct {
	// Load is used to load the module.
	Load []string `json:"load,omitempty"`

	// Unload is used to unload the module.
	Unload []string `json:"unload,omitempty"`
}

// TLSOptions relax how a registry is reached.
type TLSOptions struct {
	// Insecure allows plain HTTP.
	Insecure bool `json:"insecure,omitempty"`

	// InsecureSkipTLSVerify accepts any certificate.
	InsecureSkipTLSVerify bool `json:"insecureSkipTLSVerify,omitempty"`
}

package v1beta1

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeModulesConfig has the same name as its Node. The hooks write the desired kernel modules into its spec,
// and the node's worker reports the loaded ones in its status.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=nmc
// +kubebuilder:metadata:labels="module=kernel-modules"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Wanted",type=string,JSONPath=`.status.summary.wanted`
// +kubebuilder:printcolumn:name="Loaded",type=string,JSONPath=`.status.summary.loaded`
// +kubebuilder:printcolumn:name="Pending",type=string,JSONPath=`.status.summary.pending`
// +kubebuilder:printcolumn:name="Boot",type=string,priority=1,JSONPath=`.status.bootId`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeModulesConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   NodeModulesConfigSpec   `json:"spec,omitempty"`
	Status NodeModulesConfigStatus `json:"status,omitempty,omitzero"`
}

// NodeModulesConfigList is a list of NodeModulesConfigs.
//
// +kubebuilder:object:root=true
type NodeModulesConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeModulesConfig `json:"items"`
}

// NodeModulesConfigSpec is what a node should have loaded.
type NodeModulesConfigSpec struct {
	// Modules has one entry for each Module, the oldest Module first.
	Modules []NodeModuleSpec `json:"modules,omitempty"`

	// Keep lists Modules whose entries were lost.
	// The worker leaves their kernel modules as they are, until it has reported them in the status.
	Keep []ModuleRef `json:"keep,omitempty"`

	// Unloading lists the Modules whose entries were removed, until the worker has unloaded them.
	// The worker does not read it.
	Unloading []Unloading `json:"unloading,omitempty"`

	// Suspended lists the Modules that the node has had, that still match it, and that it cannot have at present.
	// A taint with the effect NoSchedule does not keep them from returning. The worker does not read it.
	Suspended []ModuleRef `json:"suspended,omitempty"`

	// Policies has one entry for each KernelModulePolicy that selects the node, the oldest first.
	Policies []NodePolicy `json:"policies,omitempty"`
}

// Unloading is the last step of an update that takes a Module from a node.
type Unloading struct {
	ModuleRef `json:",inline"`

	// Turn is the state of the update.
	Turn Turn `json:"turn"`
}

// ModuleItem holds the fields that an entry has both in the spec and in the status.
type ModuleItem struct {
	ModuleRef `json:",inline"`

	// ServiceAccountName is copied from the Module.
	ServiceAccountName string `json:"serviceAccountName"`

	// ImageRepoSecret is copied from the Module.
	ImageRepoSecret *corev1.LocalObjectReference `json:"imageRepoSecret,omitempty"`

	// Tolerations are copied from the Module.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// Version is the Module's version that this entry was made from.
	Version string `json:"version,omitempty"`
}

// NodeModuleSpec is the entry that tells a node to load one Module.
type NodeModuleSpec struct {
	ModuleItem `json:",inline"`

	// Config is what the worker loads. If another config is already loaded,
	// the worker replaces it only while turn.step is Swapping, or when the node boots.
	Config ModuleConfig `json:"config"`

	// Next is a replacement to stage. The worker pulls and checks its image, but does not load it yet.
	Next *ModuleConfig `json:"next,omitempty"`

	// Turn is set while a rollout is updating this node.
	Turn *Turn `json:"turn,omitempty"`

	// Held says why the last update could not replace or unload the kernel module.
	// While it is set, config takes effect at the node's next boot.
	Held string `json:"held,omitempty"`

	// HeldBy names the pods or claims that the last update waited for in vain. When they are gone, it is tried again.
	HeldBy []string `json:"heldBy,omitempty"`

	// StageOnly makes the worker pull and check config, and not load it. What is already loaded stays.
	StageOnly bool `json:"stageOnly,omitempty"`

	// UnselectedSince is when the node stopped matching the Module. The entry stays until the node's update removes it.
	UnselectedSince *metav1.Time `json:"unselectedSince,omitempty"`

	// Failed lists the configs that have failed on this node, so that it was given another revision.
	Failed []FailedConfig `json:"failed,omitempty"`

	// Retry is the value that the Module's retry annotation had when config was set.
	// If it changes, the worker tries again after a failure that had made it stop.
	Retry string `json:"retry,omitempty"`

	// PullSecret is the name under which the worker finds the registry credentials for this entry.
	// The worker uses no others for it.
	PullSecret string `json:"pullSecret,omitempty"`

	// DependsOn lists the Modules that are loaded before this one and unloaded after it.
	DependsOn []ModuleRef `json:"dependsOn,omitempty"`

	// LoadAtBoot makes a systemd unit load the entry early in each boot.
	LoadAtBoot bool `json:"loadAtBoot,omitempty"`

	// OtherKernels has the configs for the other kernels that the node may boot. The worker pulls and checks their
	// images ahead. The first config for a kernel stands for config there, and a second one stands for next.
	OtherKernels []KernelConfig `json:"otherKernels,omitempty"`
}

// FailedConfig says why a config has failed on a node.
type FailedConfig struct {
	// Fingerprint identifies the config.
	Fingerprint string `json:"fingerprint"`

	// Retry identifies the value that the Module's retry annotation had. If that changes, the failure is forgotten.
	Retry string `json:"retry,omitempty"`

	// Reason is the cause, as one word. The troubleshooting page explains each reason.
	Reason string `json:"reason"`

	// Message gives the details.
	Message string `json:"message,omitempty"`
}

// NodeModulesConfigStatus is the worker's report.
type NodeModulesConfigStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// BootID identifies the boot of the node in which the worker wrote this status.
	BootID string `json:"bootId,omitempty"`

	// Modules lists the Modules that are loaded in the kernel.
	Modules []NodeModuleStatus `json:"modules,omitempty"`

	// Pending lists the Modules that are not yet in the state that the spec asks for, and says why.
	Pending []PendingModule `json:"pending,omitempty"`

	// NextBoot says how the node is prepared for its next boot. It is absent if there is nothing to say.
	NextBoot NextBoot `json:"nextBoot,omitempty,omitzero"`

	// Policies says how the node differs from each of its policies.
	Policies []PolicyReport `json:"policies,omitempty"`

	// PublicKey is the X25519 key, in base64, for which the hooks encrypt the node's registry logins.
	// It is absent until a pull on the node has needed a login.
	// +kubebuilder:validation:MaxLength=64
	PublicKey string `json:"publicKey,omitempty"`

	// Summary counts the entries, for the columns of kubectl get.
	Summary *NodeSummary `json:"summary,omitempty"`
}

// NodeSummary counts the entries of a NodeModulesConfig.
type NodeSummary struct {
	// Wanted is the number of Modules that the node should have.
	Wanted int32 `json:"wanted"`

	// Loaded is the number of Modules that are loaded.
	Loaded int32 `json:"loaded"`

	// Pending is the number of Modules that are not yet in the state that the spec asks for.
	Pending int32 `json:"pending"`
}

// NodeModuleStatus reports one loaded Module.
type NodeModuleStatus struct {
	ModuleItem `json:",inline"`

	// Config is what was loaded.
	// +optional
	Config ModuleConfig `json:"config"`

	// BootID identifies the boot of the node in which the kernel module was loaded.
	BootID string `json:"bootId,omitempty"`

	// LastTransitionTime is when the kernel module was last loaded.
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitempty,omitzero"`

	// ImageDigest is the digest of the image that the kernel module was loaded from.
	ImageDigest string `json:"imageDigest,omitempty"`

	// Dependencies names the kernel modules of this load that config does not name.
	Dependencies []string `json:"dependencies,omitempty"`

	// RepairedDrift is set if the worker loaded the kernel module again because someone had removed or replaced it.
	// It says what the worker found.
	RepairedDrift string `json:"repairedDrift,omitempty"`

	// PullMilliseconds is how long the pull of the image took. It is absent if the node already had the image.
	PullMilliseconds int64 `json:"pullMilliseconds,omitempty"`

	// LoadMilliseconds is how long the load took.
	LoadMilliseconds int64 `json:"loadMilliseconds,omitempty"`
}

// PendingModule says why a Module is not in the state that the spec asks for.
type PendingModule struct {
	ModuleRef `json:",inline"`

	// Reason is the cause, as one word. The troubleshooting page explains each reason.
	// +kubebuilder:validation:Pattern=`^[A-Za-z]{1,64}$`
	Reason string `json:"reason"`

	// Message gives the details.
	Message string `json:"message,omitempty"`

	// Fingerprint identifies the config that the reason applies to. It is empty for an unload.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Logins returns the two parts of LoginsAnnotation.
func (c *NodeModulesConfig) Logins() (id, encrypted string) {
	id, encrypted, _ = strings.Cut(c.Annotations[LoginsAnnotation], " ")
	return id, encrypted
}

// Find returns the entry for a Module, or nil.
func (s *NodeModulesConfigSpec) Find(ref ModuleRef) *NodeModuleSpec {
	for i := range s.Modules {
		if s.Modules[i].ModuleRef == ref {
			return &s.Modules[i]
		}
	}
	return nil
}

// Find returns the status of a loaded Module, or nil.
func (s *NodeModulesConfigStatus) Find(ref ModuleRef) *NodeModuleStatus {
	for i := range s.Modules {
		if s.Modules[i].ModuleRef == ref {
			return &s.Modules[i]
		}
	}
	return nil
}

// FindPending returns the pending entry for one config of a Module, or nil.
func (s *NodeModulesConfigStatus) FindPending(ref ModuleRef, fingerprint string) *PendingModule {
	for i := range s.Pending {
		if s.Pending[i].ModuleRef == ref && s.Pending[i].Fingerprint == fingerprint {
			return &s.Pending[i]
		}
	}
	return nil
}

package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeModulesConfig is named after a Node. The hooks write its spec, and the
// node's worker reports in its status what the kernel holds.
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

	// Keep lists Modules whose entry was lost, and that the worker is to leave as they are until it has reported them.
	Keep []ModuleRef `json:"keep,omitempty"`
}

// ModuleItem is what the spec and the status of an entry share.
type ModuleItem struct {
	ModuleRef `json:",inline"`

	// ServiceAccountName is the Module's.
	ServiceAccountName string `json:"serviceAccountName"`

	// ImageRepoSecret is the Module's.
	ImageRepoSecret *corev1.LocalObjectReference `json:"imageRepoSecret,omitempty"`

	// Tolerations are the Module's.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// Version is the Module's version that this entry was made from.
	Version string `json:"version,omitempty"`
}

// NodeModuleSpec asks a node for one Module.
type NodeModuleSpec struct {
	ModuleItem `json:",inline"`

	// Config is what the worker loads. It replaces a loaded module only in the turn's step Swapping, or at a boot.
	Config ModuleConfig `json:"config"`

	// Next is a replacement for the worker to fetch and check, but not yet to load.
	Next *ModuleConfig `json:"next,omitempty"`

	// Turn is set while a rollout is at work on this node.
	Turn *Turn `json:"turn,omitempty"`

	// Held says what kept the last turn from replacing the module. Config then waits for the next boot.
	Held string `json:"held,omitempty"`

	// Retry is the Module's retry annotation as it was when config was set. A change makes the worker try again what it had given up.
	Retry string `json:"retry,omitempty"`

	// PullSecret is the one key of the workers' Secret that this entry's pulls may use.
	PullSecret string `json:"pullSecret,omitempty"`

	// DependsOn lists the Modules that are loaded before this one and unloaded after it.
	DependsOn []ModuleRef `json:"dependsOn,omitempty"`
}

// NodeModulesConfigStatus is the worker's report.
type NodeModulesConfigStatus struct {
	// ObservedGeneration is the generation of the spec that the report answers.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// BootID is the boot in which the report was made.
	BootID string `json:"bootId,omitempty"`

	// Modules lists only what is in the kernel.
	Modules []NodeModuleStatus `json:"modules,omitempty"`

	// Pending lists the Modules that are not as the spec asks, and why.
	Pending []PendingModule `json:"pending,omitempty"`

	// Summary counts the entries, for kubectl get.
	Summary *NodeSummary `json:"summary,omitempty"`
}

// NodeSummary counts the entries of a NodeModulesConfig.
type NodeSummary struct {
	Wanted  int32 `json:"wanted"`
	Loaded  int32 `json:"loaded"`
	Pending int32 `json:"pending"`
}

// NodeModuleStatus reports one loaded Module.
type NodeModuleStatus struct {
	ModuleItem `json:",inline"`

	// Config is what was loaded.
	// +optional
	Config ModuleConfig `json:"config"`

	// BootID is the boot in which it was loaded.
	BootID string `json:"bootId,omitempty"`

	// LastTransitionTime is when it was loaded. Every load moves it.
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitempty,omitzero"`

	// ImageDigest is the digest of the image that it was loaded from.
	ImageDigest string `json:"imageDigest,omitempty"`

	// RepairedDrift says what someone else had changed in the kernel, if this load repaired that.
	RepairedDrift string `json:"repairedDrift,omitempty"`

	// PullMilliseconds is how long fetching the image took. It is absent if the node knew the image already.
	PullMilliseconds int64 `json:"pullMilliseconds,omitempty"`

	// LoadMilliseconds is how long the load took.
	LoadMilliseconds int64 `json:"loadMilliseconds,omitempty"`
}

// PendingModule says why a Module is not as the spec asks.
type PendingModule struct {
	ModuleRef `json:",inline"`

	// Reason is a fixed word for the cause.
	// +kubebuilder:validation:Pattern=`^[A-Za-z]{1,64}$`
	Reason string `json:"reason"`

	// Message gives the details.
	Message string `json:"message,omitempty"`

	// Fingerprint identifies the config that this is about. It is empty for an unload.
	Fingerprint string `json:"fingerprint,omitempty"`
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

// Find returns the report of a loaded Module, or nil.
func (s *NodeModulesConfigStatus) Find(ref ModuleRef) *NodeModuleStatus {
	for i := range s.Modules {
		if s.Modules[i].ModuleRef == ref {
			return &s.Modules[i]
		}
	}
	return nil
}

// FindPending returns what the worker says about one config of a Module, or nil.
func (s *NodeModulesConfigStatus) FindPending(ref ModuleRef, fingerprint string) *PendingModule {
	for i := range s.Pending {
		if s.Pending[i].ModuleRef == ref && s.Pending[i].Fingerprint == fingerprint {
			return &s.Pending[i]
		}
	}
	return nil
}

package v1beta1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Module says which kernel module to load, for which kernels, on which nodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=kmod
// +kubebuilder:metadata:labels={"module=kernel-modules","backup.deckhouse.io/cluster-config=true"}
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Matching",type=integer,JSONPath=`.status.moduleLoader.nodesMatchingSelectorNumber`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.moduleLoader.desiredNumber`
// +kubebuilder:printcolumn:name="Available",type=integer,JSONPath=`.status.moduleLoader.availableNumber`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.rollout.updatedNumber`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Module struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ModuleSpec   `json:"spec,omitempty"`
	Status ModuleStatus `json:"status,omitempty,omitzero"`
}

// Ref returns the Module's namespace and name.
func (m *Module) Ref() ModuleRef {
	return ModuleRef{Namespace: m.Namespace, Name: m.Name}
}

// ModuleList is a list of Modules.
//
// +kubebuilder:object:root=true
type ModuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Module `json:"items"`
}

// ModuleSpec is what a user asks for.
type ModuleSpec struct {
	// Selector holds the labels that a node must have. An empty selector selects every node.
	// The ready label of another Module makes this one load after it and unload before it.
	Selector map[string]LabelValue `json:"selector"`

	// Tolerations let the module onto tainted nodes. Taints that Kubernetes itself sets need none,
	// and a moduleLoader needs none for those that Deckhouse sets on a new node.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// StartupTaint is a taint that new nodes are given so that no work lands on them too early.
	// The Module tolerates it, and removes it from each node once the module and the plugin are ready there.
	StartupTaint *StartupTaint `json:"startupTaint,omitempty"`

	// ModuleLoader describes the kernel module.
	ModuleLoader *ModuleLoaderSpec `json:"moduleLoader,omitempty"`

	// Rollout paces the replacement of a loaded module, and of the plugin.
	Rollout *Rollout `json:"rollout,omitempty"`

	// DevicePlugin describes a device plugin to run where the module is ready.
	DevicePlugin *DevicePluginSpec `json:"devicePlugin,omitempty"`

	// DRA describes a Dynamic Resource Allocation driver. It excludes devicePlugin.
	DRA *DRASpec `json:"dra,omitempty"`

	// ImageRepoSecret names a pull secret in the Module's namespace.
	ImageRepoSecret *corev1.LocalObjectReference `json:"imageRepoSecret,omitempty"`

	// ImageRebuildTriggerGeneration asks for built images to be built again whenever it changes.
	ImageRebuildTriggerGeneration *int64 `json:"imageRebuildTriggerGeneration,omitempty"`
}

// StartupTaint matches taints by key, and by value and effect where those are set.
type StartupTaint struct {
	Key    string             `json:"key"`
	Value  string             `json:"value,omitempty"`
	Effect corev1.TaintEffect `json:"effect,omitempty"`
}

// Toleration returns the toleration of the same taints.
func (t *StartupTaint) Toleration() corev1.Toleration {
	if t.Value == "" {
		return corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOpExists, Effect: t.Effect}
	}
	return corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOpEqual, Value: t.Value, Effect: t.Effect}
}

// AllTolerations returns the tolerations, and that of the startup taint.
func (s *ModuleSpec) AllTolerations() []corev1.Toleration {
	if s.StartupTaint == nil {
		return s.Tolerations
	}
	return append(slices.Clone(s.Tolerations), s.StartupTaint.Toleration())
}

// Version returns the loader's version, or "". s may be nil.
func (s *ModuleSpec) Version() string {
	if s == nil || s.ModuleLoader == nil {
		return ""
	}
	return s.ModuleLoader.Container.Version
}

// Plugin returns the role and the pod of the device plugin or the DRA driver, or "" and nil.
func (s *ModuleSpec) Plugin() (role string, pod *PluginPodSpec) {
	switch {
	case s.DevicePlugin != nil:
		return RoleDevicePlugin, &s.DevicePlugin.PluginPodSpec
	case s.DRA != nil:
		return RoleDRA, &s.DRA.PluginPodSpec
	}
	return "", nil
}

// LabelValue is the value of a node label. Null stands for the empty string.
type LabelValue string

// ModuleStatus is what the hooks have observed.
type ModuleStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// CurrentRevision names the ControllerRevision that holds the last accepted spec.
	CurrentRevision string `json:"currentRevision,omitempty"`

	// OlderRevisions are those that nodes still run. They are not pruned, and each version among them keeps its plugin.
	OlderRevisions []OlderRevision `json:"olderRevisions,omitempty"`

	// Rollout says how far the latest spec has come.
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// AdmissionInputs identifies the namespace's labels and ServiceAccounts as they were when its
	// admission refused the spec. The admission is asked again when they change.
	AdmissionInputs string `json:"admissionInputs,omitempty"`

	// Conditions are Accepted, Ready, Progressing and Degraded.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ModuleLoader counts nodes for the kernel module.
	ModuleLoader *NodeCounts `json:"moduleLoader,omitempty"`

	// DevicePlugin counts nodes for the device plugin.
	DevicePlugin *NodeCounts `json:"devicePlugin,omitempty"`

	// DRA counts nodes for the DRA driver.
	DRA *NodeCounts `json:"dra,omitempty"`

	// Images lists those that are built or signed for the matching nodes.
	Images []ImageStatus `json:"images,omitempty"`

	// NotReady lists the nodes that are not as the spec asks, grouped by reason.
	NotReady []NodeGroup `json:"notReady,omitempty"`

	// Report is the rest of this status as JSON, for a hub that has asked for it. Open Cluster Management carries strings whole.
	Report string `json:"report,omitempty"`

	// ImageRebuildTriggerGeneration is the last value of the spec's field that was acted on.
	ImageRebuildTriggerGeneration *int64 `json:"imageRebuildTriggerGeneration,omitempty"`
}

// NodeCounts counts the nodes of one part of a Module.
type NodeCounts struct {
	// NodesMatchingSelectorNumber is the number of selected nodes that no taint keeps out.
	// +optional
	NodesMatchingSelectorNumber int32 `json:"nodesMatchingSelectorNumber"`

	// DesiredNumber is the number of nodes that should run it.
	// +optional
	DesiredNumber int32 `json:"desiredNumber"`

	// AvailableNumber is the number of nodes that run it.
	// +optional
	AvailableNumber int32 `json:"availableNumber"`
}

// NodeGroup is a set of nodes that are not ready for the same reason.
type NodeGroup struct {
	// Reason is a fixed word for the cause.
	Reason string `json:"reason"`

	// Message gives the details.
	Message string `json:"message"`

	// Count is the number of nodes in the group.
	Count int32 `json:"count"`

	// Nodes names the first ten of them.
	Nodes []string `json:"nodes"`
}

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
// +kubebuilder:printcolumn:name="Matching",type=integer,JSONPath=`.status.nodes.nodesMatchingSelectorNumber`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.nodes.desiredNumber`
// +kubebuilder:printcolumn:name="Available",type=integer,JSONPath=`.status.nodes.availableNumber`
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

// ModuleSpec is the desired state of a Module.
type ModuleSpec struct {
	// Selector holds the labels that a node must have. An empty selector selects every node.
	// If it has the ready label of another Module, this Module is loaded after that one and unloaded before it.
	Selector map[string]LabelValue `json:"selector"`

	// Tolerations allow the Module on tainted nodes. You do not need to tolerate the taints that Kubernetes itself
	// sets. If the Module has a moduleLoader, you also do not need to tolerate those that Deckhouse gives a new node.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// StartupTaint names a taint that you give new nodes, to keep pods off them until the driver is ready. The Module
	// tolerates it. When the kernel module and the plugin are ready on a node, the hooks remove it from that node.
	StartupTaint *StartupTaint `json:"startupTaint,omitempty"`

	// ModuleLoader describes the kernel module.
	ModuleLoader *ModuleLoaderSpec `json:"moduleLoader,omitempty"`

	// Rollout says how a change of the kernel module or of the plugin reaches the nodes.
	Rollout *Rollout `json:"rollout,omitempty"`

	// DevicePlugin describes a device plugin. It runs on the nodes where the kernel module is ready.
	DevicePlugin *DevicePluginSpec `json:"devicePlugin,omitempty"`

	// DRA describes a Dynamic Resource Allocation driver. It cannot be set together with devicePlugin.
	DRA *DRASpec `json:"dra,omitempty"`

	// ImageRepoSecret names a pull secret in the Module's namespace.
	ImageRepoSecret *corev1.LocalObjectReference `json:"imageRepoSecret,omitempty"`

	// ImageRebuildTriggerGeneration forces a rebuild. Whenever you change it, the Module's images are built again.
	ImageRebuildTriggerGeneration *int64 `json:"imageRebuildTriggerGeneration,omitempty"`
}

// StartupTaint matches taints by key. If value and effect are set, they must match too.
type StartupTaint struct {
	Key    string             `json:"key"`
	Value  string             `json:"value,omitempty"`
	Effect corev1.TaintEffect `json:"effect,omitempty"`
}

// Toleration returns a toleration for the taints that t matches.
func (t *StartupTaint) Toleration() corev1.Toleration {
	if t.Value == "" {
		return corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOpExists, Effect: t.Effect}
	}
	return corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOpEqual, Value: t.Value, Effect: t.Effect}
}

// AllTolerations returns the Module's tolerations, including one for its startup taint.
func (s *ModuleSpec) AllTolerations() []corev1.Toleration {
	if s.StartupTaint == nil {
		return s.Tolerations
	}
	return append(slices.Clone(s.Tolerations), s.StartupTaint.Toleration())
}

// Version returns moduleLoader.container.version, or "" if there is none. s may be nil.
func (s *ModuleSpec) Version() string {
	if s == nil || s.ModuleLoader == nil {
		return ""
	}
	return s.ModuleLoader.Container.Version
}

// Plugin returns the role and the pod of the device plugin or the DRA driver. Without either, it returns "" and nil.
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

	// OlderRevisions lists the earlier revisions that nodes still run.
	// The hooks do not delete them, and keep the plugin of each of their versions running.
	OlderRevisions []OlderRevision `json:"olderRevisions,omitempty"`

	// Rollout shows the progress of the rollout of the latest spec.
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// AdmissionInputs is set if the namespace did not admit the spec. It identifies the namespace's labels and
	// ServiceAccounts at that time. When they change, the hooks repeat the admission check.
	AdmissionInputs string `json:"admissionInputs,omitempty"`

	// Conditions are Accepted, Ready, Progressing and Degraded, and at times UnloadDelayed and RebootUnsafe.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Nodes repeats the counts for the kernel module, or those for the plugin if the Module loads no kernel module.
	// kubectl get shows them.
	Nodes *NodeCounts `json:"nodes,omitempty"`

	// ModuleLoader counts nodes for the kernel module.
	ModuleLoader *NodeCounts `json:"moduleLoader,omitempty"`

	// DevicePlugin counts nodes for the device plugin.
	DevicePlugin *NodeCounts `json:"devicePlugin,omitempty"`

	// DRA counts nodes for the DRA driver.
	DRA *NodeCounts `json:"dra,omitempty"`

	// Images lists the images that are built or signed in the cluster for the matching nodes, including those for the
	// newer kernels that the nodes have installed.
	Images []ImageStatus `json:"images,omitempty"`

	// NotReady lists the nodes that do not have what the spec asks for, grouped by reason.
	NotReady []NodeGroup `json:"notReady,omitempty"`

	// Dependencies names the kernel modules that the nodes have loaded for the Module, apart from those that its spec
	// names. A KernelModulePolicy that denies one of them unloads the Module.
	Dependencies []string `json:"dependencies,omitempty"`

	// RebootUnsafe lists the nodes that have the kernel module, and would not get it back on the newest kernel that
	// they have installed, grouped by reason.
	RebootUnsafe []NodeGroup `json:"rebootUnsafe,omitempty"`

	// Report is the rest of this status as JSON. It is set only if a hub has asked for it.
	// It is a string because Open Cluster Management passes a string to the hub unchanged.
	Report string `json:"report,omitempty"`

	// ImageRebuildTriggerGeneration is the last value of spec.imageRebuildTriggerGeneration that the hooks acted on.
	ImageRebuildTriggerGeneration *int64 `json:"imageRebuildTriggerGeneration,omitempty"`
}

// NodeCounts counts nodes for one part of a Module: its kernel module or its plugin.
type NodeCounts struct {
	// NodesMatchingSelectorNumber is the number of nodes that the selector matches and that no taint excludes.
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
	// Reason is the cause, as one word. The troubleshooting page explains each reason.
	Reason string `json:"reason"`

	// Message gives the details.
	Message string `json:"message"`

	// Count is the number of nodes in the group.
	Count int32 `json:"count"`

	// Nodes names the first ten nodes of the group.
	Nodes []string `json:"nodes"`
}

// Package v1alpha1 holds the kernel-modules.deckhouse.io/v1alpha1 API: KernelModulePolicy.
//
// +kubebuilder:object:generate=true
// +groupName=kernel-modules.deckhouse.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "kernel-modules.deckhouse.io", Version: "v1alpha1"}

// The names of the API's only kind.
const (
	KindKernelModulePolicy = "KernelModulePolicy"
	// Path is the URL path of the KernelModulePolicies on the API server.
	Path = "/apis/kernel-modules.deckhouse.io/v1alpha1/kernelmodulepolicies"
)

// KernelModulePolicy keeps some of the nodes' own kernel modules out of their kernels, and loads others.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=kmp
// +kubebuilder:metadata:labels={"module=kernel-modules","backup.deckhouse.io/cluster-config=true"}
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Selected",type=integer,JSONPath=`.status.selectedNodes`
// +kubebuilder:printcolumn:name="Compliant",type=integer,JSONPath=`.status.compliantNodes`
// +kubebuilder:printcolumn:name="Enforced",type=string,JSONPath=`.status.conditions[?(@.type=="Enforced")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Enforced")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type KernelModulePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   KernelModulePolicySpec   `json:"spec"`
	Status KernelModulePolicyStatus `json:"status,omitempty,omitzero"`
}

// KernelModulePolicySpec says which kernel modules the selected nodes must have, and which they must not.
type KernelModulePolicySpec struct {
	// Selector holds the labels that a node must have. If it is empty or absent, every Linux node is selected.
	// Taints do not matter.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule=`self.all(k, !k.startsWith('kmm.node.kubernetes.io/') || !k.endsWith('ready'))`,message="must not have a Module's ready label, because a node loses that at each reboot"
	Selector map[string]v1beta1.LabelValue `json:"selector,omitempty"`

	// Mode Audit changes nothing on the nodes, and only reports how they differ from the policy.
	// +kubebuilder:default=Enforce
	Mode Mode `json:"mode,omitempty"`

	// Deny names the kernel modules that may not be loaded. One that is loaded and unused is unloaded.
	// +kubebuilder:validation:MaxItems=256
	Deny []KernelModuleName `json:"deny,omitempty"`

	// Load lists the kernel modules to load now and at every boot. They are never unloaded.
	// +kubebuilder:validation:MaxItems=64
	Load []Load `json:"load,omitempty"`
}

// Load is one kernel module to load from the node's own /lib/modules.
type Load struct {
	// Name is the name of the kernel module, or one of its aliases.
	Name KernelModuleName `json:"name"`

	// Parameters are set at once if the kernel allows that, and otherwise at the next boot.
	// +kubebuilder:validation:MaxItems=16
	Parameters []Parameter `json:"parameters,omitempty"`

	// Optional lets a node comply even if its kernel does not have the module.
	Optional bool `json:"optional,omitempty"`
}

// KernelModuleName is a name as lsmod prints it. A dash equals an underscore.
// +kubebuilder:validation:MaxLength=55
// +kubebuilder:validation:XValidation:rule=`self.matches('^[A-Za-z0-9_][A-Za-z0-9_-]*$')`,message="must be a kernel module's name as lsmod prints it, with only letters, digits, - and _"
type KernelModuleName string

// Parameter is name=value, or only the name of a switch. A value with spaces needs double quotes.
// +kubebuilder:validation:MaxLength=128
// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[A-Za-z0-9_][A-Za-z0-9_-]*(=([!#-\[\]-~]*|"[ !#-\[\]-~]*"))?$')`,message="must be one name=value in ASCII, without a backslash; a value with spaces needs double quotes"
type Parameter string

// The limits and patterns of a spec. They must equal those in its markers.
const (
	MaxSelectorLabels  = 64
	MaxDenied          = 256
	MaxLoaded          = 64
	MaxParameters      = 16
	MaxNameLength      = 55
	MaxParameterLength = 128

	NamePattern      = `^[A-Za-z0-9_][A-Za-z0-9_-]*$`
	ParameterPattern = `^[A-Za-z0-9_][A-Za-z0-9_-]*(=([!#-\[\]-~]*|"[ !#-\[\]-~]*"))?$`
)

// Mode says whether a policy changes the nodes.
// +kubebuilder:validation:Enum=Enforce;Audit
type Mode string

// The values of Mode.
const (
	ModeEnforce Mode = "Enforce"
	ModeAudit   Mode = "Audit"
)

// KernelModulePolicyStatus is what the workers of the selected nodes have found.
type KernelModulePolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// SelectedNodes is the number of nodes that the selector matches.
	// +optional
	SelectedNodes int32 `json:"selectedNodes"`

	// CompliantNodes is the number of those that are as the policy asks.
	// +optional
	CompliantNodes int32 `json:"compliantNodes"`

	// NotCompliant lists the other nodes, grouped by reason. A node can be in several groups.
	NotCompliant []v1beta1.NodeGroup `json:"notCompliant,omitempty"`

	// Notices lists the nodes that lack an optional or a denied kernel module. That does not count against them.
	Notices []v1beta1.NodeGroup `json:"notices,omitempty"`

	// Conditions has the condition Enforced. It is true if the mode is Enforce, and all selected nodes comply.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ConditionEnforced is the type of a policy's only condition.
const ConditionEnforced = "Enforced"

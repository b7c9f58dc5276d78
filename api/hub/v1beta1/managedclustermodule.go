// Package v1beta1 holds the hub.kmm.sigs.x-k8s.io/v1beta1 API: ManagedClusterModule.
//
// +kubebuilder:object:generate=true
// +groupName=hub.kmm.sigs.x-k8s.io
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kmm "github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "hub.kmm.sigs.x-k8s.io", Version: "v1beta1"}

// Names of the API.
const (
	KindManagedClusterModule = "ManagedClusterModule"
	// Path is the URL path of the ManagedClusterModules on the API server.
	Path = "/apis/hub.kmm.sigs.x-k8s.io/v1beta1/managedclustermodules"

	// NameLabel on a ManifestWork names the ManagedClusterModule that it is for.
	NameLabel = kmm.LabelPrefix + "managedclustermodule.name"
	// KernelsClaim is the ClusterClaim in which a spoke lists its kernels, one on each line.
	KernelsClaim = "kernel-versions.kmm.node.kubernetes.io"
	// NewerKernelsClaim lists, in the same way, the kernels that a spoke's nodes have installed and that none runs yet.
	NewerKernelsClaim = "newer-kernel-versions.kmm.node.kubernetes.io"
	// DistributionsClaim is the ClusterClaim whose first line is the distribution of most of a spoke's kernels.
	// Each further line has a kernel of another distribution, a space, and that distribution.
	DistributionsClaim = "distributions.kmm.node.kubernetes.io"
)

// Reasons of a ManagedClusterModule and of its clusters. A cluster may also have the reason of an image or a Module.
const (
	// ReasonNotAHub means that the setting role is not Hub.
	ReasonNotAHub = "NotAHub"
	// ReasonOCMMissing means that the API server does not serve one of the kinds of Open Cluster Management.
	ReasonOCMMissing = "OCMMissing"
	// ReasonNoMatchingClusters means that the selector matches no cluster.
	ReasonNoMatchingClusters = "NoMatchingClusters"
	// ReasonClusterUnreachable means that the cluster is not available to the hub. It keeps the Module that it has.
	ReasonClusterUnreachable = "ClusterUnreachable"
	// ReasonClaimMissing means that the hub does not know the cluster's kernels. It keeps the Module that it has.
	ReasonClaimMissing = "ClaimMissing"
	// ReasonWorkNotApplied means that the ManifestWork cannot be written, or that the spoke has refused it.
	ReasonWorkNotApplied = "WorkNotApplied"
	// ReasonWaitingForSpoke means that the spoke has not reported on the latest ManifestWork.
	ReasonWaitingForSpoke = "WaitingForSpoke"
)

// ManagedClusterModule delivers a Module to each selected cluster of an Open Cluster Management hub.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=mcm
// +kubebuilder:metadata:labels={"module=kernel-modules","backup.deckhouse.io/cluster-config=true"}
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.numberDesired`
// +kubebuilder:printcolumn:name="Applied",type=integer,JSONPath=`.status.numberApplied`
// +kubebuilder:printcolumn:name="Degraded",type=integer,JSONPath=`.status.numberDegraded`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ManagedClusterModule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ManagedClusterModuleSpec   `json:"spec,omitempty"`
	Status ManagedClusterModuleStatus `json:"status,omitempty,omitzero"`
}

// ManagedClusterModuleSpec is the desired state of a ManagedClusterModule.
type ManagedClusterModuleSpec struct {
	// ModuleSpec is the spec of a Module. The hub builds and signs its images.
	ModuleSpec kmm.ModuleSpec `json:"moduleSpec,omitempty"`

	// SpokeNamespace is the namespace of the Module on each cluster. It must already exist there.
	SpokeNamespace string `json:"spokeNamespace"`

	// Selector holds the labels that a ManagedCluster must have. An empty selector selects every cluster.
	Selector map[string]kmm.LabelValue `json:"selector"`
}

// ManagedClusterModuleStatus is what the hub has observed.
type ManagedClusterModuleStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Accepted and Ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// NumberDesired is the number of selected clusters, each of which should have a ManifestWork.
	// +optional
	NumberDesired int32 `json:"numberDesired"`

	// NumberApplied is the number of ManifestWorks that their clusters have applied.
	// +optional
	NumberApplied int32 `json:"numberApplied"`

	// NumberDegraded is the number of ManifestWorks that are degraded, or that their clusters could not apply.
	// +optional
	NumberDegraded int32 `json:"numberDegraded"`

	// ModuleLoader counts nodes for the kernel module, added up from the last report of each cluster.
	// +optional
	ModuleLoader kmm.NodeCounts `json:"moduleLoader"`

	// DevicePlugin counts nodes for the device plugin, added up from the last report of each cluster.
	// +optional
	DevicePlugin kmm.NodeCounts `json:"devicePlugin"`

	// DRA counts nodes for the DRA driver, added up from the last report of each cluster.
	// +optional
	DRA kmm.NodeCounts `json:"dra"`

	// Images lists the images for the clusters' kernels, with the digests that the clusters pull.
	Images []kmm.ImageStatus `json:"images,omitempty"`

	// NotReady lists the clusters that do not have what the spec asks for, grouped by reason.
	NotReady []ClusterGroup `json:"notReady,omitempty"`

	// Clusters has a copy of what each cluster reports.
	// It is set only while the annotation kmm.node.kubernetes.io/sync-status is "true".
	Clusters []ClusterCopy `json:"clusters,omitempty"`

	// Omitted names the clusters that are missing from clusters, because the status would be too large with them.
	Omitted *ClusterGroup `json:"omitted,omitempty"`
}

// ClusterGroup is a set of clusters that have the same reason.
type ClusterGroup struct {
	// Reason is the cause, as one word. The troubleshooting page explains each reason.
	Reason string `json:"reason"`

	// Message gives the details for the first cluster of the group.
	Message string `json:"message"`

	// Count is the number of clusters in the group.
	Count int32 `json:"count"`

	// Clusters names the first ten clusters of the group.
	Clusters []string `json:"clusters"`
}

// ClusterCopy is what one cluster reports. It keeps any fields and values that the hub does not know.
type ClusterCopy struct {
	// Name is the ManagedCluster's name.
	Name string `json:"name"`

	// ClusterStatus is the ManagedCluster's whole status.
	// +kubebuilder:pruning:PreserveUnknownFields
	ClusterStatus *runtime.RawExtension `json:"clusterStatus,omitempty"`

	// ModuleStatus is the Module's status on that cluster.
	// +kubebuilder:pruning:PreserveUnknownFields
	ModuleStatus *runtime.RawExtension `json:"moduleStatus,omitempty"`

	// Omitted says what is missing from moduleStatus, if that is incomplete.
	Omitted string `json:"omitted,omitempty"`
}

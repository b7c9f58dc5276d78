// Package v1beta2 holds the kmm.sigs.x-k8s.io/v1beta2 API: PreflightValidation.
//
// +kubebuilder:object:generate=true
// +groupName=kmm.sigs.x-k8s.io
package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "kmm.sigs.x-k8s.io", Version: "v1beta2"}

// The names of the one kind.
const (
	KindPreflightValidation = "PreflightValidation"
	PreflightValidations    = "preflightvalidations"
	// Path is where the API server has them.
	Path = "/apis/kmm.sigs.x-k8s.io/v1beta2/" + PreflightValidations
)

// PreflightValidation checks every Module against a kernel that the nodes do not run yet.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=pfv
// +kubebuilder:metadata:labels={"module=kernel-modules","backup.deckhouse.io/cluster-config=true"}
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Kernel",type=string,JSONPath=`.spec.kernelVersion`
// +kubebuilder:printcolumn:name="Verified",type=string,JSONPath=`.status.conditions[?(@.type=="Verified")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Verified")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PreflightValidation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   PreflightValidationSpec   `json:"spec"`
	Status PreflightValidationStatus `json:"status,omitempty,omitzero"`
}

// PreflightValidationSpec names the kernel.
type PreflightValidationSpec struct {
	// KernelVersion is the release, as uname -r will print it.
	// +kubebuilder:validation:Pattern=`^[^\s/]{1,64}$`
	KernelVersion string `json:"kernelVersion"`

	// PushBuiltImage pushes what is built and signed, so that the nodes find it ready.
	PushBuiltImage bool `json:"pushBuiltImage,omitempty"`
}

// PreflightValidationStatus has the results.
type PreflightValidationStatus struct {
	// Modules has one result for each Module.
	Modules []ModuleResult `json:"modules,omitempty"`

	// Conditions has Verified, which is true when every Module has passed.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ModuleResult is the result for one Module.
type ModuleResult struct {
	// Namespace is the Module's.
	Namespace string `json:"namespace"`

	// Name is the Module's.
	Name string `json:"name"`

	// VerificationStatus is Success, Failure or InProgress.
	VerificationStatus string `json:"verificationStatus"`

	// VerificationStage is Image while the check goes on, and then Done.
	VerificationStage string `json:"verificationStage"`

	// StatusReason says what was found.
	StatusReason string `json:"statusReason,omitempty"`

	// LastTransitionTime is when verificationStatus last changed.
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`

	// Inputs identifies the specs that the result is for.
	Inputs string `json:"inputs,omitempty"`

	// Findings are those about the images that have been looked into, which are not fetched again.
	Findings []Finding `json:"findings,omitempty"`
}

// Finding is what an image holds for one architecture.
type Finding struct {
	// Digest is the image's.
	Digest string `json:"digest"`
	// Architecture is that of the nodes.
	Architecture string `json:"architecture"`
	// Fits is true if the image has the module for the kernel.
	Fits bool `json:"fits"`
	// Message gives the details.
	Message string `json:"message,omitempty"`
}

// The values of a ModuleResult, and the condition.
const (
	VerificationSuccess    = "Success"
	VerificationFailure    = "Failure"
	VerificationInProgress = "InProgress"

	StageImage = "Image"
	StageDone  = "Done"

	ConditionVerified = "Verified"
)

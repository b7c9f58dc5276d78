// Package v1beta1 holds the kmm.sigs.x-k8s.io/v1beta1 API. Users write a Module. The hooks write a NodeModulesConfig
// for each node, and that node's worker reports in its status.
//
// +kubebuilder:object:generate=true
// +groupName=kmm.sigs.x-k8s.io
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "kmm.sigs.x-k8s.io", Version: "v1beta1"}

// The kinds of this API.
const (
	KindModule            = "Module"
	KindNodeModulesConfig = "NodeModulesConfig"
)

// AddToScheme registers the types of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Module{}, &ModuleList{}, &NodeModulesConfig{}, &NodeModulesConfigList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

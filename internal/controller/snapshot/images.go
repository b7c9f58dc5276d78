package snapshot

import (
	"github.com/deckhouse/module-sdk/pkg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
)

// These only start runs. The hooks that wait on registries read live what they act on.

// ModuleImages follows what decides about a Module's built images. A Module without any starts no run after its first.
var ModuleImages = pkg.KubernetesConfig{
	Name:       Modules.Name,
	APIVersion: v1beta1.GroupVersion.String(),
	Kind:       v1beta1.KindModule,
	JqFilter: `{metadata: (.metadata | {name, namespace})} + if .status.images then {status: (.status | {
		images, currentRevision, moduleLoader: (.moduleLoader | {nodesMatchingSelectorNumber}),
		notReady: [.notReady[]? | select(.reason == "` + v1beta1.ReasonImagePullFailed + `") | {reason}]
	})} else {} end`,
}

// ModuleRevisions follows which spec each Module has in force.
var ModuleRevisions = pkg.KubernetesConfig{
	Name:       "module-revisions",
	APIVersion: v1beta1.GroupVersion.String(),
	Kind:       v1beta1.KindModule,
	JqFilter:   `{name: .metadata.name, revision: .status.currentRevision, accepted: [.status.conditions[]? | select(.type == "` + v1beta1.ConditionAccepted + `") | .status]}`,
}

// Jobs follows the start and the end of those that build and sign.
var Jobs = pkg.KubernetesConfig{
	Name:          "jobs",
	APIVersion:    "batch/v1",
	Kind:          "Job",
	LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1beta1.JobLabel, Operator: metav1.LabelSelectorOpExists}}},
	JqFilter: `{name: .metadata.name, ready: .status.ready,
		ended: [.status.conditions[]? | .type | select(. == "Complete" or . == "Failed")]}`,
}

// Preflights follows the specs of PreflightValidations.
var Preflights = pkg.KubernetesConfig{
	Name:       "preflights",
	APIVersion: v1beta2.GroupVersion.String(),
	Kind:       v1beta2.KindPreflightValidation,
	JqFilter:   `.metadata | {uid, generation}`,
}

// ManagedClusterModules follows what users write in them.
var ManagedClusterModules = pkg.KubernetesConfig{
	Name:       "managed-cluster-modules",
	APIVersion: hubapi.GroupVersion.String(),
	Kind:       hubapi.KindManagedClusterModule,
	JqFilter:   `.metadata | {uid, generation, sync: .annotations["` + v1beta1.SyncStatusAnnotation + `"]}`,
}

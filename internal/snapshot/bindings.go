// Package snapshot holds the hooks' subscriptions, and reads what they deliver.
//
// An event whose filtered form has not changed starts no hook run, so each filter
// keeps only what a decision needs. None can fail: an error would leave the snapshot stale.
package snapshot

import (
	"github.com/deckhouse/module-sdk/pkg"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/revision"
)

// Of what kubectl last applied, only the selector is of use.
const moduleMetadata = `name, namespace, uid, generation, creationTimestamp, deletionTimestamp, finalizers,
	annotations: {"` + lastApplied + `": (try (.annotations["` + lastApplied + `"] | fromjson | {spec: {selector: .spec.selector}} | tojson) catch "")}`

const lastApplied = corev1.LastAppliedConfigAnnotation

// ModuleSpecs follows Modules, and ignores the parts of their status that change with the nodes.
var ModuleSpecs = pkg.KubernetesConfig{
	Name:       "modules",
	APIVersion: v1beta1.GroupVersion.String(),
	Kind:       v1beta1.KindModule,
	JqFilter: `{
		metadata: (.metadata | {` + moduleMetadata + `}),
		spec,
		status: (.status | {currentRevision, conditions: [.conditions[]? | select(.type == "` + v1beta1.ConditionAccepted + `")]})
	}`,
}

// Modules follows Modules with their whole status.
var Modules = pkg.KubernetesConfig{
	Name:       ModuleSpecs.Name,
	APIVersion: v1beta1.GroupVersion.String(),
	Kind:       v1beta1.KindModule,
	JqFilter:   `{metadata: (.metadata | {` + moduleMetadata + `, resourceVersion}), spec, status}`,
}

// Revisions follows the ControllerRevisions of Modules.
var Revisions = pkg.KubernetesConfig{
	Name:       "revisions",
	APIVersion: "apps/v1",
	Kind:       "ControllerRevision",
	LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: revision.Label, Operator: metav1.LabelSelectorOpExists},
	}},
	JqFilter: `{metadata: (.metadata | {name, namespace, labels}), data, revision}`,
}

// Nodes follows Nodes. Heartbeats, cordons and pressure do not get through.
var Nodes = pkg.KubernetesConfig{
	Name:       "nodes",
	APIVersion: "v1",
	Kind:       "Node",
	JqFilter: `{
		metadata: (.metadata | {name, uid, labels,
			annotations: (.annotations | if . then with_entries(select(.key | startswith("` + v1beta1.LabelPrefix + `"))) else null end)}),
		spec: {taints: [.spec.taints[]? | select(.key | startswith("node.kubernetes.io/") | not) | {key, value, effect}]},
		status: {
			nodeInfo: (.status.nodeInfo | {kernelVersion, bootID}),
			conditions: [.status.conditions[]? | select(.type == "Ready" and .status != "True") | {type, status}]
		}
	}`,
}

// Configs follows NodeModulesConfigs.
var Configs = pkg.KubernetesConfig{
	Name:       "configs",
	APIVersion: v1beta1.GroupVersion.String(),
	Kind:       v1beta1.KindNodeModulesConfig,
	JqFilter:   `{metadata: (.metadata | {name, uid, generation, resourceVersion, ownerReferences}), spec, status}`,
}

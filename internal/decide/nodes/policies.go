package nodes

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// This file gives each node the KernelModulePolicies that select it. They are not paced: they reach all nodes at once.

// maxNodePolicyBytes keeps a NodeModulesConfig small, however many policies there are.
const maxNodePolicyBytes = 256 << 10

// policy is a KernelModulePolicy together with what is worked out once for all nodes.
type policy struct {
	*v1alpha1.KernelModulePolicy
	entry v1beta1.NodePolicy
	size  int
}

// SetPolicies gives the Planner the cluster's policies. Without this call, each node keeps those that it has.
func (p *Planner) SetPolicies(policies []*v1alpha1.KernelModulePolicy) {
	p.policies = make([]*policy, len(policies))
	for i, given := range policies {
		entry := entryOf(given)
		data, _ := json.Marshal(entry)
		p.policies[i] = &policy{KernelModulePolicy: given, entry: entry, size: len(data)}
	}
	slices.SortFunc(p.policies, func(a, b *policy) int { return ByAge(&a.ObjectMeta, &b.ObjectMeta) })
}

func entryOf(p *v1alpha1.KernelModulePolicy) v1beta1.NodePolicy {
	entry := v1beta1.NodePolicy{Name: p.Name, Audit: p.Spec.Mode == v1alpha1.ModeAudit, Deny: asStrings(p.Spec.Deny)}
	for _, load := range p.Spec.Load {
		entry.Load = append(entry.Load, v1beta1.NodeLoad{
			Name: string(load.Name), Parameters: asStrings(load.Parameters), Optional: load.Optional,
		})
	}
	entry.ID = mapping.Hash(entry)
	return entry
}

func asStrings[T ~string](values []T) (texts []string) {
	for _, value := range values {
		texts = append(texts, string(value))
	}
	return texts
}

// PolicySelects reports whether a policy applies to a node with these labels.
func PolicySelects(spec *v1alpha1.KernelModulePolicySpec, labels map[string]string) bool {
	return labels[corev1.LabelOSStable] != "windows" && mapping.Selects(spec.Selector, labels)
}

func (np *NodePlan) planPolicies() []v1beta1.NodePolicy {
	if np.planner.policies == nil || np.planner.Frozen {
		if np.NMC == nil {
			return nil
		}
		return np.NMC.Spec.Policies
	}
	var entries []v1beta1.NodePolicy
	size := 0
	for _, p := range np.planner.policies {
		if PolicySelects(&p.Spec, np.Node.Labels) && size+p.size <= maxNodePolicyBytes {
			entries, size = append(entries, p.entry), size+p.size
		}
	}
	return entries
}

// ChangesPolicies reports whether the plan changes the policies in an existing NodeModulesConfig.
func (np *NodePlan) ChangesPolicies() bool {
	isSame := func(a, b v1beta1.NodePolicy) bool { return a.ID == b.ID }
	return np.NMC != nil && !slices.EqualFunc(np.Spec.Policies, np.NMC.Spec.Policies, isSame)
}

// whyDenied names the first of these kernel modules that one of the node's policies denies, or returns "".
func (np *NodePlan) whyDenied(names []string) string {
	for i := range np.Spec.Policies {
		entry := &np.Spec.Policies[i]
		for _, denied := range entry.Deny {
			if name := modprobe.Canonical(denied); !entry.Audit && slices.Contains(names, name) {
				return "KernelModulePolicy " + entry.Name + " denies the kernel module " + name
			}
		}
	}
	return ""
}

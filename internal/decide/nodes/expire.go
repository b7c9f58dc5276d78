package nodes

import (
	"maps"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Expire plans a node while the hooks may not manage it, as when KMM's controller is running. config may be nil.
//
// The plan only removes ready labels that the hooks gave, and that are no longer true: those from an earlier boot,
// and those of plugins that are no longer ready. Any other ready label may be KMM's, so it stays.
func Expire(node *Node, config *v1beta1.NodeModulesConfig) *NodePlan {
	np := &NodePlan{
		Node:        node,
		NMC:         config,
		Labels:      maps.Clone(node.Labels),
		Annotations: maps.Clone(node.Annotations),
		Cordoned:    node.Cordoned,
		planner:     &Planner{},
		report:      reportOf(node, config),
	}
	boot := node.bootHash()
	for key, announced := range node.Annotations {
		ref, ours := moduleOfKey(key, announcedSuffix)
		// If the worker reports the module in this boot, it has been loaded again, and its label is true.
		if !ours || strings.HasPrefix(announced, boot) || np.report.Find(ref) != nil {
			continue
		}
		delete(np.Annotations, key)
		for _, label := range ref.ReadyLabels() {
			delete(np.Labels, label)
		}
	}
	if config != nil && !np.report.thisBoot {
		delete(np.Labels, v1beta1.RebootUnsafeLabel)
	}
	for _, pod := range node.Pods {
		isReady := slices.ContainsFunc(node.Pods, func(other Pod) bool {
			return other.Module == pod.Module && other.Ready
		})
		if pod.Template != "" && !isReady { // KMM's pods have no template label
			delete(np.Labels, pod.Module.PluginReadyLabel(pod.Role))
		}
	}
	return np
}

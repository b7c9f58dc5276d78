package images

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// This file chooses the nodes on which a build may find the kernel's headers.

// maxHeaderNodes is how many nodes a build gives the scheduler to choose from.
const maxHeaderNodes = 16

// UsesNodeHeaders reports whether the image's build looks for the headers on its node.
func (r *Required) UsesNodeHeaders() bool {
	recipe := r.Match.Recipe
	return recipe.Source != nil || recipe.Build != nil && recipe.Build.UseNodeHeaders
}

// HeaderNodes returns those of the candidates whose headers such a build may use. The candidates match BuildSelector.
// A build from source only prefers them. On any other node, it takes the headers from the distribution.
func (r *Required) HeaderNodes(candidates []*nodeplan.Node) ([]string, error) {
	if r.Match.Recipe.Source == nil {
		names := r.nodesWithKernel(candidates)
		if len(names) == 0 {
			return nil, fmt.Errorf("build.useNodeHeaders needs a schedulable node with kernel %s and the labels %s",
				r.Recorded.Kernel, labels.Set(r.BuildSelector()))
		}
		return names, nil
	}
	selector := nodeplan.WithoutReadyLabels(r.Spec.Selector)
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(node *nodeplan.Node) bool {
		isSelected := mapping.Selects(selector, node.Labels) && mapping.Selects(r.Match.NodeSelector, node.Labels)
		return !isSelected || node.Distribution != r.Recorded.Distribution || node.KeepsOut(r.Spec, false)
	})
	if names := r.nodesWithKernel(candidates); len(names) > 0 {
		return names, nil
	}
	// A node may have the headers without the kernel, or have no Module yet, so that its worker reports nothing.
	return schedulable(candidates, func(*nodeplan.Node) bool { return true }), nil
}

// nodesWithKernel returns the nodes that run the image's kernel. If none does, it returns those that have installed it.
func (r *Required) nodesWithKernel(nodes []*nodeplan.Node) []string {
	kernel := r.Recorded.Kernel
	if names := schedulable(nodes, func(node *nodeplan.Node) bool { return node.Kernel == kernel }); len(names) > 0 {
		return names
	}
	return schedulable(nodes, func(node *nodeplan.Node) bool { return slices.Contains(node.NewerKernels, kernel) })
}

func schedulable(nodes []*nodeplan.Node, fits func(*nodeplan.Node) bool) []string {
	var names []string
	for _, node := range nodes {
		if !node.Down && !node.Cordoned && fits(node) {
			names = append(names, node.Name)
		}
	}
	return names[:min(len(names), maxHeaderNodes)]
}

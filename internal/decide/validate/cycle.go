package validate

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Cycle refuses a spec that would make a Module wait for one of its own ready labels,
// either directly or through the other Modules.
func Cycle(
	ref v1beta1.ModuleRef, spec *v1beta1.ModuleSpec, others map[v1beta1.ModuleRef]*v1beta1.ModuleSpec,
) field.ErrorList {
	search := &cycleSearch{
		start:   ref,
		specs:   others,
		owners:  map[string]v1beta1.ModuleRef{},
		visited: map[v1beta1.ModuleRef]bool{},
	}
	for _, module := range append(slices.Collect(maps.Keys(others)), ref) {
		for _, label := range module.ReadyLabels() {
			search.owners[label] = module
		}
	}
	path := search.pathToStart(spec)
	if path == nil {
		return nil
	}
	message := "the Modules wait for each other's ready labels: " + ref.String() + " -> " + strings.Join(path, " -> ")
	return field.ErrorList{field.Forbidden(field.NewPath("spec", "selector"), message)}
}

// cycleSearch follows the ready labels in selectors, depth first.
type cycleSearch struct {
	start v1beta1.ModuleRef
	specs map[v1beta1.ModuleRef]*v1beta1.ModuleSpec
	// owners holds the Module that each ready label belongs to.
	owners  map[string]v1beta1.ModuleRef
	visited map[v1beta1.ModuleRef]bool
}

// pathToStart returns the Modules that lead from a spec back to the start, or nil if there is no such path.
func (s *cycleSearch) pathToStart(spec *v1beta1.ModuleSpec) []string {
	for _, label := range slices.Sorted(maps.Keys(spec.Selector)) {
		next, isReadyLabel := s.owners[label]
		if isReadyLabel && next == s.start {
			return []string{next.String()}
		}
		if !isReadyLabel || s.visited[next] || s.specs[next] == nil {
			continue
		}
		s.visited[next] = true
		if rest := s.pathToStart(s.specs[next]); rest != nil {
			return append([]string{next.String()}, rest...)
		}
	}
	return nil
}

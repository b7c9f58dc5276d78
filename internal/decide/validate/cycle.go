package validate

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Cycle refuses a spec through which a Module would wait, directly or by way
// of the others, for one of its own ready labels.
func Cycle(ref v1beta1.ModuleRef, spec *v1beta1.ModuleSpec, others map[v1beta1.ModuleRef]*v1beta1.ModuleSpec) field.ErrorList {
	owners := map[string]v1beta1.ModuleRef{}
	for _, module := range append(slices.Collect(maps.Keys(others)), ref) {
		for _, label := range module.ReadyLabels() {
			owners[label] = module
		}
	}
	visited := map[v1beta1.ModuleRef]bool{}
	// pathBack returns the Modules from spec back to ref, or nil.
	var pathBack func(spec *v1beta1.ModuleSpec) []string
	pathBack = func(spec *v1beta1.ModuleSpec) []string {
		for _, label := range slices.Sorted(maps.Keys(spec.Selector)) {
			next, ok := owners[label]
			if ok && next == ref {
				return []string{ref.String()}
			}
			if !ok || visited[next] || others[next] == nil {
				continue
			}
			visited[next] = true
			if rest := pathBack(others[next]); rest != nil {
				return append([]string{next.String()}, rest...)
			}
		}
		return nil
	}
	if path := pathBack(spec); path != nil {
		return field.ErrorList{field.Forbidden(field.NewPath("spec", "selector"),
			"the Modules wait for each other's ready labels: "+ref.String()+" -> "+strings.Join(path, " -> "))}
	}
	return nil
}

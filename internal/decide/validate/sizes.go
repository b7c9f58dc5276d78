package validate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// The limits of one Module. Those of all Modules together are in the package intake.
const (
	maxSpecBytes   = 256 << 10
	maxMappings    = 1000
	maxPluginBytes = 32 << 10
	maxEntryBytes  = 8 << 10
)

func sizes(path *field.Path, spec *v1beta1.ModuleSpec) field.ErrorList {
	var errs field.ErrorList
	limit := func(path *field.Path, what string, size, limit int) {
		if size > limit {
			errs = append(errs, field.Forbidden(path, fmt.Sprintf("%s %d bytes, and the limit is %d", what, size, limit)))
		}
	}
	limit(path, "it has", len(encode(spec)), maxSpecBytes)
	limit(path.Child("moduleLoader"), "with the tolerations, it would give each node", EntryBytes(spec), maxEntryBytes)
	if spec.ModuleLoader != nil {
		if count := len(spec.ModuleLoader.Container.KernelMappings); count > maxMappings {
			errs = append(errs, field.TooMany(path.Child("moduleLoader", "container", "kernelMappings"), count, maxMappings))
		}
	}
	if role, _ := spec.Plugin(); role != "" {
		at := path.Child(map[string]string{v1beta1.RoleDevicePlugin: "devicePlugin", v1beta1.RoleDRA: "dra"}[role])
		data := encode(v1beta1.ModuleSpec{DevicePlugin: spec.DevicePlugin, DRA: spec.DRA})
		limit(at, "it has", len(data), maxPluginBytes)
		// Helm reads the rendered JSON as YAML, which refuses or changes a few characters that JSON allows.
		if _, err := yaml.YAMLToJSON(data); err != nil || strings.ContainsAny(string(data), "\u0085\ufeff") {
			errs = append(errs, field.Forbidden(at, "it holds a control character or a very long key, which a Helm release cannot"))
		}
	}
	return errs
}

// EntryBytes returns the most that a spec's own text adds to a node's entry.
func EntryBytes(spec *v1beta1.ModuleSpec) int {
	if spec.ModuleLoader == nil {
		return 0
	}
	top := &spec.ModuleLoader.Container
	largest := len(encode(top.InTreeModulesToRemove))
	for i := range top.KernelMappings {
		m := &top.KernelMappings[i]
		largest = max(largest, len(cmp.Or(m.ContainerImage, top.ContainerImage))+max(len(encode(m.InTreeModulesToRemove)), len(encode(top.InTreeModulesToRemove))))
	}
	return largest + len(encode(top.Modprobe)) + len(encode(spec.AllTolerations())) + len(encode(spec.Selector))
}

// encode cannot fail on the API's own types.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

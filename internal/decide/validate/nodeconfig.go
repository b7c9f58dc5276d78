package validate

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// NodeModulesConfig checks that each entry asks the worker for no more than a valid Module could.
func NodeModulesConfig(name string, spec *v1beta1.NodeModulesConfigSpec) field.ErrorList {
	errs := objectName(name)
	seen := map[v1beta1.ModuleRef]bool{}
	for i := range spec.Modules {
		entry, at := &spec.Modules[i], field.NewPath("spec", "modules").Index(i)
		if seen[entry.ModuleRef] {
			errs = append(errs, field.Duplicate(at.Child("name"), entry.Name))
		}
		seen[entry.ModuleRef] = true
		errs = append(errs, moduleRef(at, entry.ModuleRef)...)
		errs = append(errs, moduleConfig(at.Child("config"), entry.ModuleRef, &entry.Config)...)
		if entry.Next != nil {
			errs = append(errs, moduleConfig(at.Child("next"), entry.ModuleRef, entry.Next)...)
		}
		for i := range entry.OtherKernels {
			path := at.Child("otherKernels").Index(i).Child("config")
			errs = append(errs, moduleConfig(path, entry.ModuleRef, &entry.OtherKernels[i].Config)...)
		}
	}
	return errs
}

func moduleConfig(path *field.Path, ref v1beta1.ModuleRef, config *v1beta1.ModuleConfig) field.ErrorList {
	errs := slices.Concat(
		image(path.Child("containerImage"), config.ContainerImage, ref, sampleKernel),
		pullPolicy(path, config.ImagePullPolicy),
		modprobeSpec(path.Child("modprobe"), &config.Modprobe),
		inTreeNames(path, config.InTreeModulesToRemove, config.InTreeModuleToRemove),
	)
	if config.KernelVersion == "" {
		errs = append(errs, field.Required(path.Child("kernelVersion"), ""))
	}
	return errs
}

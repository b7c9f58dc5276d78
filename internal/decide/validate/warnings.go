package validate

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Warnings lists what a spec asks for that is accepted and has no effect.
func Warnings(spec *v1beta1.ModuleSpec) []string {
	var warnings []string
	if spec.ModuleLoader == nil {
		return warnings
	}
	top := &spec.ModuleLoader.Container
	forKaniko := func(b *v1beta1.Build) bool { return b != nil && b.KanikoParams != nil }
	mappingForKaniko := func(m v1beta1.KernelMapping) bool { return forKaniko(m.Build) }
	if forKaniko(top.Build) || slices.ContainsFunc(top.KernelMappings, mappingForKaniko) {
		warnings = append(warnings, "build.kanikoParams has no effect: images are built with Buildah")
	}
	if (top.Build != nil || top.Sign != nil) && len(top.KernelMappings) == 0 {
		warnings = append(warnings, "build and sign have no effect without kernelMappings")
	}
	if drainHasNoEffect(spec.Rollout, top.UnloadPolicy) {
		warnings = append(warnings, "rollout.drain has no effect on a module that is replaced only at a boot")
	}
	if m := &top.Modprobe; m.IsRaw() && (len(m.Parameters) > 0 || m.Args != nil) {
		warnings = append(warnings, "parameters and args have no effect beside rawArgs")
	}
	return warnings
}

func drainHasNoEffect(rollout *v1beta1.Rollout, policy v1beta1.UnloadPolicy) bool {
	if rollout == nil || rollout.Drain == nil {
		return false
	}
	return rollout.Strategy == v1beta1.RolloutOnReboot || policy == v1beta1.UnloadNever
}

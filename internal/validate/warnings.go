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
	if top.Build != nil || top.Sign != nil ||
		slices.ContainsFunc(top.KernelMappings, func(m v1beta1.KernelMapping) bool { return m.Build != nil || m.Sign != nil }) {
		warnings = append(warnings, "build and sign are not acted on: the image must already be in its registry")
	}
	if r := spec.Rollout; r != nil && r.Drain != nil && (r.Strategy == v1beta1.RolloutOnReboot || top.UnloadPolicy == v1beta1.UnloadNever) {
		warnings = append(warnings, "rollout.drain has no effect on a module that is replaced only at a boot")
	}
	if m := &top.Modprobe; m.IsRaw() && (len(m.Parameters) > 0 || m.Args != nil) {
		warnings = append(warnings, "parameters and args have no effect beside rawArgs")
	}
	return warnings
}

package validate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

var (
	policyName      = regexp.MustCompile(v1alpha1.NamePattern)
	policyParameter = regexp.MustCompile(v1alpha1.ParameterPattern)
)

// KernelModulePolicy checks a policy. The CRD has all the rules without which a node could come to harm.
func KernelModulePolicy(name string, spec *v1alpha1.KernelModulePolicySpec) field.ErrorList {
	path := field.NewPath("spec")
	if errs := slices.Concat(
		fewEnough(path.Child("selector"), len(spec.Selector), v1alpha1.MaxSelectorLabels),
		fewEnough(path.Child("deny"), len(spec.Deny), v1alpha1.MaxDenied),
		fewEnough(path.Child("load"), len(spec.Load), v1alpha1.MaxLoaded),
	); len(errs) > 0 {
		return errs
	}
	errs := slices.Concat(
		objectName(name),
		selector(path.Child("selector"), spec.Selector),
		oneOf(path.Child("mode"), spec.Mode, v1alpha1.ModeEnforce, v1alpha1.ModeAudit),
	)
	for _, key := range slices.Sorted(maps.Keys(spec.Selector)) {
		if nodeplan.IsReadyLabel(key) {
			errs = append(errs, field.Invalid(path.Child("selector"), key,
				"must not have a Module's ready label, because a node loses that at each reboot"))
		}
	}
	for i, denied := range spec.Deny {
		errs = append(errs, kernelModuleName(path.Child("deny").Index(i), denied)...)
	}
	for i := range spec.Load {
		errs = append(errs, policyLoad(path.Child("load").Index(i), &spec.Load[i])...)
	}
	return errs
}

// PolicyWarnings names the entries of a valid policy that have no effect.
func PolicyWarnings(spec *v1alpha1.KernelModulePolicySpec) (warnings []string) {
	for i, load := range spec.Load {
		isThis := func(name v1alpha1.KernelModuleName) bool {
			return modprobe.Canonical(string(name)) == modprobe.Canonical(string(load.Name))
		}
		if slices.ContainsFunc(spec.Deny, isThis) {
			warnings = append(warnings, fmt.Sprintf("spec.load[%d]: %s is also in spec.deny, which wins", i, load.Name))
		}
	}
	return warnings
}

func fewEnough(path *field.Path, actual, limit int) field.ErrorList {
	if actual > limit {
		return field.ErrorList{field.TooMany(path, actual, limit)}
	}
	return nil
}

func kernelModuleName(path *field.Path, name v1alpha1.KernelModuleName) field.ErrorList {
	switch {
	case len(name) > v1alpha1.MaxNameLength:
		return field.ErrorList{field.TooLong(path, name, v1alpha1.MaxNameLength)}
	case !policyName.MatchString(string(name)):
		return field.ErrorList{field.Invalid(path, string(name),
			"must be a kernel module's name as lsmod prints it, with only letters, digits, - and _")}
	}
	return nil
}

func policyLoad(path *field.Path, load *v1alpha1.Load) field.ErrorList {
	errs, list := kernelModuleName(path.Child("name"), load.Name), path.Child("parameters")
	if tooMany := fewEnough(list, len(load.Parameters), v1alpha1.MaxParameters); tooMany != nil {
		return append(errs, tooMany...)
	}
	seen := sets.New[string]()
	for i, parameter := range load.Parameters {
		name, _, _ := strings.Cut(modprobe.Canonical(string(parameter)), "=")
		switch {
		case seen.Has(name):
			errs = append(errs, field.Duplicate(list.Index(i), name))
		case len(parameter) > v1alpha1.MaxParameterLength:
			errs = append(errs, field.TooLong(list.Index(i), parameter, v1alpha1.MaxParameterLength))
		case !policyParameter.MatchString(string(parameter)):
			errs = append(errs, field.Invalid(list.Index(i), string(parameter),
				"must be one name=value in ASCII, without a backslash; a value with spaces needs double quotes"))
		}
		seen.Insert(name)
	}
	return errs
}

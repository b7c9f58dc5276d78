package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
)

// This file picks the API's five kinds out of a file's objects.

// OpenShiftPreflightAdvice says what to write in place of the preflight of OpenShift's KMM.
const OpenShiftPreflightAdvice = "only OpenShift's KMM has releaseImage, dtkImage and the kind " +
	"PreflightValidationOCP; write a PreflightValidation of kmm.sigs.x-k8s.io/v1beta2 with spec.kernelVersion, " +
	"as uname -r prints it"

// Reading says where an object comes from, and what was wrong in reading it.
type Reading struct {
	Source string
	Faults []error
	// Unreadable is true if the object is not as it was written, for example because a value had the wrong type.
	Unreadable bool
}

// Module is a Module from a file.
type Module struct {
	v1beta1.Module
	Reading
}

// Other is an object of one of the other four kinds, from a file.
type Other[T any] struct {
	Object T
	Reading
}

// Modules picks the Modules out of objects. Those without a namespace get defaultNamespace.
func Modules(objects []Object, defaultNamespace string) []*Module {
	var modules []*Module
	for _, found := range pick[v1beta1.Module](objects, v1beta1.KindModule) {
		found.Object.Namespace = cmp.Or(found.Object.Namespace, defaultNamespace)
		modules = append(modules, &Module{found.Object, found.Reading})
	}
	return modules
}

// ManagedClusterModules picks the ManagedClusterModules out of objects.
func ManagedClusterModules(objects []Object) []*Other[hubapi.ManagedClusterModule] {
	return pick[hubapi.ManagedClusterModule](objects, hubapi.KindManagedClusterModule)
}

// NodeModulesConfigs picks the NodeModulesConfigs out of objects.
func NodeModulesConfigs(objects []Object) []*Other[v1beta1.NodeModulesConfig] {
	return pick[v1beta1.NodeModulesConfig](objects, v1beta1.KindNodeModulesConfig)
}

// PreflightValidations picks the PreflightValidations of both versions out of objects.
func PreflightValidations(objects []Object) []*Other[v1beta2.PreflightValidation] {
	return pick[v1beta2.PreflightValidation](objects, v1beta2.KindPreflightValidation)
}

// KernelModulePolicies picks the KernelModulePolicies out of objects.
func KernelModulePolicies(objects []Object) []*Other[v1alpha1.KernelModulePolicy] {
	return pick[v1alpha1.KernelModulePolicy](objects, v1alpha1.KindKernelModulePolicy)
}

// apiVersions has the versions that are served of each kind, the preferred one first.
var apiVersions = map[string][]string{
	v1beta1.KindModule:              {v1beta1.GroupVersion.String()},
	v1beta1.KindNodeModulesConfig:   {v1beta1.GroupVersion.String()},
	v1beta2.KindPreflightValidation: {v1beta2.GroupVersion.String(), v1beta1.GroupVersion.String()},
	hubapi.KindManagedClusterModule: {hubapi.GroupVersion.String()},
	v1alpha1.KindKernelModulePolicy: {v1alpha1.GroupVersion.String()},
}

func pick[T any](objects []Object, kind string) []*Other[T] {
	var picked []*Other[T]
	for _, object := range objects {
		if intendedKind(object.TypeMeta) != kind {
			continue
		}
		found := &Other[T]{Reading: Reading{Source: object.Source}}
		picked = append(picked, found)
		unknown, err := decodeStrictly(object.JSON, &found.Object)
		if isOpenShiftPreflight(&object) {
			found.Faults, found.Unreadable = []error{errors.New(OpenShiftPreflightAdvice)}, true
			continue
		}
		faults := slices.Concat(typeFaults(object.TypeMeta, kind), []error{object.Ambiguity}, unknown, []error{err})
		found.Faults = slices.DeleteFunc(faults, func(fault error) bool { return fault == nil })
		found.Unreadable = err != nil
	}
	return picked
}

func typeFaults(written metav1.TypeMeta, kind string) []error {
	var faults []error
	if !slices.Contains(apiVersions[kind], written.APIVersion) {
		faults = append(faults, fmt.Errorf("apiVersion: %q must be %s", written.APIVersion, apiVersions[kind][0]))
	}
	if written.Kind != kind {
		faults = append(faults, fmt.Errorf("kind: %q must be %s", written.Kind, kind))
	}
	return faults
}

func isOpenShiftPreflight(object *Object) bool {
	has := func(path string) bool { return gjson.GetBytes(object.JSON, path).Exists() }
	return object.Kind == "PreflightValidationOCP" || has("spec.releaseImage") || has("spec.dtkImage")
}

// intendedKind returns one of the five kinds, or "". It also does so if the kind or the apiVersion has a typo,
// because such an object must be reported, and not skipped.
func intendedKind(written metav1.TypeMeta) string {
	group, _, hasGroup := strings.Cut(written.APIVersion, "/")
	if group == v1alpha1.GroupVersion.Group || strings.EqualFold(written.Kind, v1alpha1.KindKernelModulePolicy) {
		return v1alpha1.KindKernelModulePolicy
	}
	if hasGroup && !strings.Contains(group, "kmm") {
		return ""
	}
	for kind := range apiVersions {
		if strings.EqualFold(written.Kind, kind) {
			return kind
		}
	}
	kindsOnlyOfKMM := []string{"ModuleImagesConfig", "ModuleBuildSignConfig", "BootModuleConfig"}
	switch kind := strings.ToLower(written.Kind); {
	case group == hubapi.GroupVersion.Group:
		return hubapi.KindManagedClusterModule
	case group != v1beta1.GroupVersion.Group, slices.Contains(kindsOnlyOfKMM, written.Kind):
		return ""
	case strings.HasPrefix(kind, "pre"):
		return v1beta2.KindPreflightValidation
	case strings.HasPrefix(kind, "node"):
		return v1beta1.KindNodeModulesConfig
	}
	return v1beta1.KindModule
}

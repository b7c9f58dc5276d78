package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation/field"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/kube/manifest"
)

const validateHelp = `Check Modules, KernelModulePolicies, ManagedClusterModules, PreflightValidations and
NodeModulesConfigs with the same rules as the cluster. For each problem, the command
names the file, the field and the cause. It exits with 1 if it finds a problem.`

func validateCommand() *cobra.Command {
	var files moduleFiles
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check manifests without a cluster",
		Long:  validateHelp,
		Args:  cobra.ExactArgs(0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return validateFiles(cmd, &files) },
	}
	files.addFlags(cmd)
	return cmd
}

func validateFiles(cmd *cobra.Command, files *moduleFiles) error {
	readErr := files.readObjects(cmd)
	modules, problems := files.validModules(cmd)
	for _, m := range modules {
		if err := checkDockerfiles(files, m); err != nil {
			cmd.PrintErrf("%s: warning: %s\n", sourceAndName(m), oneLine(err.Error()))
		}
		cmd.Printf("%s is valid\n", sourceAndName(m))
	}
	err := errors.Join(readErr, problems)
	others := checkOtherKinds(files.objects)
	for _, other := range others {
		err = errors.Join(err, other.report(cmd))
	}
	if len(modules)+len(others) == 0 && err == nil {
		return fmt.Errorf("%s: found no Module of %s, and none of that API's other kinds",
			strings.Join(files.paths, ", "), v1beta1.GroupVersion)
	}
	return err
}

// checkDockerfiles returns a reason why a build could not start. It skips a Dockerfile that the files lack.
func checkDockerfiles(files *moduleFiles, m *manifest.Module) error {
	if m.Spec.ModuleLoader == nil {
		return nil
	}
	spec := m.Spec.DeepCopy()
	for _, own := range m.Spec.ModuleLoader.Container.KernelMappings {
		// Each mapping is tried by itself, for any kernel.
		own.Literal, own.Regexp, own.NodeSelector = "", ".*", nil
		spec.ModuleLoader.Container.KernelMappings = []v1beta1.KernelMapping{own}
		match := mapping.NewResolver(m.Ref(), spec).Match("6.1.0", nil)
		if match.Recipe == nil || match.Recipe.Build == nil {
			continue
		}
		dockerfile := files.dockerfile(m.Namespace, match.Recipe.Build.DockerfileConfigMap.Name)
		if err := imageplan.CheckDockerfile(dockerfile, imageplan.Args(m.Ref(), match)); err != nil {
			return err
		}
	}
	return nil
}

// checkedObject is an object that is not a Module, with what the rules say about it.
type checkedObject struct {
	manifest.Reading
	kind, name string
	problems   field.ErrorList
	warnings   []string
}

func checkOtherKinds(objects []manifest.Object) []checkedObject {
	var checked []checkedObject
	for _, found := range manifest.ManagedClusterModules(objects) {
		m := &found.Object
		checked = append(checked, checkedObject{
			Reading: found.Reading, kind: hubapi.KindManagedClusterModule, name: m.Name,
			problems: validate.ManagedClusterModule(m.Name, nil, &m.Spec),
			warnings: validate.Warnings(&m.Spec.ModuleSpec),
		})
	}
	for _, found := range manifest.KernelModulePolicies(objects) {
		p := &found.Object
		checked = append(checked, checkedObject{
			Reading: found.Reading, kind: v1alpha1.KindKernelModulePolicy, name: p.Name,
			problems: validate.KernelModulePolicy(p.Name, &p.Spec), warnings: validate.PolicyWarnings(&p.Spec),
		})
	}
	for _, found := range manifest.PreflightValidations(objects) {
		p := &found.Object
		result := checkedObject{
			Reading: found.Reading, kind: v1beta2.KindPreflightValidation, name: p.Name,
			problems: validate.PreflightValidation(p.Name, &p.Spec),
		}
		if p.APIVersion == v1beta1.GroupVersion.String() {
			result.warnings = []string{fmt.Sprintf("%s is deprecated; use %s", p.APIVersion, v1beta2.GroupVersion)}
		}
		checked = append(checked, result)
	}
	for _, found := range manifest.NodeModulesConfigs(objects) {
		config := &found.Object
		checked = append(checked, checkedObject{
			Reading: found.Reading, kind: v1beta1.KindNodeModulesConfig, name: config.Name,
			problems: validate.NodeModulesConfig(config.Name, &config.Spec),
			warnings: []string{"the hooks write this kind from the Modules, and undo any other change"},
		})
	}
	return checked
}

// report says that the object is valid, or else returns an error with one line for each problem.
func (c *checkedObject) report(cmd *cobra.Command) (errs error) {
	title := oneLine(fmt.Sprintf("%s: %s %s", c.Source, c.kind, c.name))
	faults := c.Faults
	if !c.Unreadable {
		for _, problem := range c.problems {
			faults = append(faults, problem)
		}
	}
	for _, fault := range faults {
		errs = errors.Join(errs, fmt.Errorf("%s: %w", title, fault))
	}
	if errs != nil {
		return errs
	}
	for _, warning := range c.warnings {
		cmd.PrintErrf("%s: warning: %s\n", title, warning)
	}
	cmd.Printf("%s is valid\n", title)
	return nil
}

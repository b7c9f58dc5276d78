package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/kube/manifest"
)

// moduleFiles are the flags of a command that reads Modules.
type moduleFiles struct {
	paths     []string
	namespace string
	// objects are all that read has found.
	objects []manifest.Object
}

func (f *moduleFiles) addFlags(cmd *cobra.Command) {
	f.addOptionalFlags(cmd)
	_ = cmd.MarkFlagRequired("filename")
}

func (f *moduleFiles) addOptionalFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "file or directory with Modules, or - for standard input; may be repeated")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "namespace of the Modules that name none")
}

// read returns the valid Modules, and an error with a line for each fault of the others.
func (f *moduleFiles) read(cmd *cobra.Command) ([]*manifest.Module, error) {
	var objects []manifest.Object
	var errs error
	for _, path := range f.paths {
		more, err := manifest.Read(path, cmd.InOrStdin())
		objects, errs = append(objects, more...), errors.Join(errs, err)
	}
	f.objects = objects
	modules := manifest.Modules(objects, cmp.Or(f.namespace, metav1.NamespaceDefault))
	if len(modules) == 0 && errs == nil {
		return nil, fmt.Errorf("%s: found no Module of %s", strings.Join(f.paths, ", "), v1beta1.GroupVersion)
	}
	var valid []*manifest.Module
	specs := map[v1beta1.ModuleRef]*v1beta1.ModuleSpec{}
	for _, m := range modules {
		faults := check(m, specs)
		for _, fault := range faults {
			errs = errors.Join(errs, fmt.Errorf("%s: %w", label(m), fault))
		}
		if len(faults) == 0 {
			valid, specs[m.Ref()] = append(valid, m), &m.Spec
			for _, warning := range validate.Warnings(&m.Spec) {
				cmd.PrintErrf("%s: warning: %s\n", label(m), warning)
			}
		}
	}
	return valid, errs
}

func check(m *manifest.Module, earlier map[v1beta1.ModuleRef]*v1beta1.ModuleSpec) []error {
	faults := m.Faults
	if m.Unreadable {
		return faults
	}
	rules := validate.New
	if m.UID != "" { // it was saved from a cluster
		rules = validate.Existing
	}
	for _, fault := range append(rules(m.Ref(), &m.Spec), validate.Cycle(m.Ref(), &m.Spec, earlier)...) {
		faults = append(faults, fault)
	}
	if earlier[m.Ref()] != nil {
		faults = append(faults, errors.New("metadata.name: the Module comes twice"))
	}
	return faults
}

func label(m *manifest.Module) string {
	return fmt.Sprintf("%s: Module %s", m.Source, m.Ref())
}

// dockerfile returns the one of a ConfigMap in the files, or "".
func (f *moduleFiles) dockerfile(namespace, name string) string {
	for _, configMap := range manifest.ConfigMaps(f.objects) {
		if configMap.Name == name && cmp.Or(configMap.Namespace, f.namespace, metav1.NamespaceDefault) == namespace {
			return configMap.Data["dockerfile"]
		}
	}
	return ""
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/kube/manifest"
)

// moduleFiles reads Modules from the files that --filename names.
type moduleFiles struct {
	paths     []string
	namespace string
	// objects holds the objects of every kind that read has found.
	objects []manifest.Object
}

func (f *moduleFiles) addFlags(cmd *cobra.Command) {
	f.addOptionalFlags(cmd)
	_ = cmd.MarkFlagRequired("filename")
}

func (f *moduleFiles) addOptionalFlags(cmd *cobra.Command) {
	const filenameHelp = "file or directory with Modules, or - for standard input; may be repeated"
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, filenameHelp)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "namespace for the Modules that do not set one")
}

// read returns the valid Modules. Its error has one line for each problem with the other Modules or with the files.
func (f *moduleFiles) read(cmd *cobra.Command) ([]*manifest.Module, error) {
	err := f.readObjects(cmd)
	valid, problems := f.validModules(cmd)
	err = errors.Join(err, problems)
	if len(valid) == 0 && err == nil && len(manifest.KernelModulePolicies(f.objects)) > 0 {
		return nil, fmt.Errorf("%s: found no Module; to see what a policy would do, apply it with mode: Audit",
			strings.Join(f.paths, ", "))
	}
	if len(valid) == 0 && err == nil {
		return nil, fmt.Errorf("%s: found no Module of %s", strings.Join(f.paths, ", "), v1beta1.GroupVersion)
	}
	return valid, err
}

func (f *moduleFiles) readObjects(cmd *cobra.Command) (errs error) {
	f.objects = nil
	for _, path := range f.paths {
		objects, err := manifest.Read(path, cmd.InOrStdin())
		f.objects = append(f.objects, objects...)
		errs = errors.Join(errs, err)
	}
	return errs
}

func (f *moduleFiles) validModules(cmd *cobra.Command) ([]*manifest.Module, error) {
	var errs error
	var valid []*manifest.Module
	validSpecs := map[v1beta1.ModuleRef]*v1beta1.ModuleSpec{}
	for _, m := range manifest.Modules(f.objects, cmp.Or(f.namespace, metav1.NamespaceDefault)) {
		problems := problemsOf(m, validSpecs)
		for _, problem := range problems {
			errs = errors.Join(errs, fmt.Errorf("%s: %w", sourceAndName(m), problem))
		}
		if len(problems) > 0 {
			continue
		}
		valid = append(valid, m)
		validSpecs[m.Ref()] = &m.Spec
		for _, warning := range validate.Warnings(&m.Spec) {
			cmd.PrintErrf("%s: warning: %s\n", sourceAndName(m), warning)
		}
	}
	return valid, errs
}

// problemsOf validates a Module, both alone and together with the valid Modules that come before it.
func problemsOf(m *manifest.Module, earlier map[v1beta1.ModuleRef]*v1beta1.ModuleSpec) []error {
	problems := m.Faults
	if m.Unreadable {
		return problems
	}
	invalid := validate.Module(m.Ref(), &m.Spec)
	invalid = append(invalid, validate.Cycle(m.Ref(), &m.Spec, earlier)...)
	for _, problem := range invalid {
		problems = append(problems, problem)
	}
	if earlier[m.Ref()] != nil {
		problems = append(problems, errors.New("metadata.name: an earlier Module in the files has the same name"))
	}
	return problems
}

// sourceAndName returns the start of a message about a Module, such as "hello.yaml:1: Module default/hello".
func sourceAndName(m *manifest.Module) string {
	return oneLine(fmt.Sprintf("%s: Module %s", m.Source, m.Ref()))
}

// dockerfile returns the Dockerfile from a ConfigMap in the files, or "" if there is none.
func (f *moduleFiles) dockerfile(namespace, name string) string {
	for _, configMap := range manifest.ConfigMaps(f.objects) {
		if configMap.Name == name && cmp.Or(configMap.Namespace, f.namespace, metav1.NamespaceDefault) == namespace {
			return configMap.Data["dockerfile"]
		}
	}
	return ""
}

// asAccepted converts Modules from files to the planner's input, as if the hooks had accepted them.
func asAccepted(modules []*manifest.Module) []*nodeplan.Module {
	accepted := make([]*nodeplan.Module, len(modules))
	for i, m := range modules {
		accepted[i] = &nodeplan.Module{ObjectMeta: m.ObjectMeta, Spec: &m.Spec}
	}
	return accepted
}

func addNodesFlag(cmd *cobra.Command, path *string) {
	const help = "file with the output of kubectl get nodes -o yaml, or - for standard input"
	cmd.Flags().StringVar(path, "nodes", "", help)
}

// readNodes returns the Nodes in the file that --nodes names, sorted by name.
func readNodes(cmd *cobra.Command, path string) ([]*corev1.Node, error) {
	objects, err := manifest.Read(path, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	nodes, err := manifest.Nodes(objects)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 && len(objects) > 0 {
		return nil, fmt.Errorf("%s: found no Node; use the output of kubectl get nodes -o yaml", path)
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, nil
}

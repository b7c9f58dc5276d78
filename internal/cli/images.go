package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// usedImage is one image, as -o json prints it.
type usedImage struct {
	Image string `json:"image"`
	// Use is Kmod, Unsigned, Base or Plugin.
	Use     string   `json:"use"`
	Modules []string `json:"modules"`
}

// imageLister gathers what Modules pull.
type imageLister struct {
	cmd *cobra.Command
	// dockerfile returns the one in a ConfigMap, or "".
	dockerfile func(namespace, name string) string
	nodes      []*corev1.Node
	kernels    []string
	found      []usedImage
}

func imagesCommand() *cobra.Command {
	c, l := newCluster(), &imageLister{}
	var files moduleFiles
	var nodesPath string
	cmd := &cobra.Command{
		Use:   "images [-f FILE] [--nodes NODES] [--kernel RELEASE]",
		Short: "List the images to mirror",
		Long: "List what the Modules pull: kmod images, images to sign, the base images of builds, and plugins. What is built or signed in the cluster is left out.\n" +
			"The Modules are those of the cluster, or of -f. The kernels are those of the cluster's nodes or of --nodes, and those of --kernel.\n" +
			"With -f and either of the two, it needs no cluster.",
		Args: cobra.NoArgs,
	}
	output := outputFlag(cmd)
	files.addOptionalFlags(cmd)
	c.flags.Namespace = nil
	c.flags.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&nodesPath, "nodes", "", "the output of kubectl get nodes -o yaml, or - for standard input")
	cmd.Flags().StringSliceVar(&l.kernels, "kernel", nil, "a kernel release; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		l.cmd, l.dockerfile = cmd, files.dockerfile
		if nodesPath != "" {
			l.nodes, err = readNodes(cmd, nodesPath)
		}
		online := len(files.paths) == 0 || nodesPath == "" && len(l.kernels) == 0
		if err == nil && online {
			err = l.connect(c, nodesPath == "")
		}
		if err != nil {
			return err
		}
		modules, err := modulesOf(cmd, c, &files)
		if err != nil {
			return err
		}
		for _, m := range modules {
			l.addModule(m)
		}
		slices.SortFunc(l.found, func(a, b usedImage) int { return strings.Compare(a.Image, b.Image) })
		return output.print(cmd, items[usedImage]{append([]usedImage{}, l.found...)}, func(t *table) {
			for _, used := range l.found {
				t.row("%s", used.Image)
			}
		})
	}
	return cmd
}

func (l *imageLister) connect(c *cluster, forNodes bool) error {
	if err := c.connect(); err != nil {
		return fmt.Errorf("%w; without a cluster, give -f and --nodes or --kernel", err)
	}
	fromFiles := l.dockerfile
	l.dockerfile = func(namespace, name string) string {
		if dockerfile := fromFiles(namespace, name); dockerfile != "" {
			return dockerfile
		}
		configMap, _ := c.core.CoreV1().ConfigMaps(namespace).Get(l.cmd.Context(), name, metav1.GetOptions{})
		return ptr.Deref(configMap, corev1.ConfigMap{}).Data["dockerfile"]
	}
	if !forNodes {
		return nil
	}
	list, err := c.core.CoreV1().Nodes().List(l.cmd.Context(), metav1.ListOptions{})
	if err == nil {
		l.nodes = kube.Pointers(list.Items)
	}
	return err
}

func modulesOf(cmd *cobra.Command, c *cluster, files *moduleFiles) ([]*nodeplan.Module, error) {
	if len(files.paths) == 0 {
		modules, err := c.inForce(cmd.Context())
		return slices.DeleteFunc(modules, func(m *nodeplan.Module) bool {
			return m.Spec == nil || files.namespace != "" && m.Namespace != files.namespace
		}), err
	}
	read, err := files.read(cmd)
	modules := make([]*nodeplan.Module, len(read))
	for i, m := range read {
		modules[i] = &nodeplan.Module{ObjectMeta: m.ObjectMeta, Spec: &m.Spec}
	}
	return modules, err
}

func (l *imageLister) addModule(m *nodeplan.Module) {
	if set := plugin.DaemonSet(m.Ref(), m.Spec); set != nil {
		for _, container := range slices.Concat(set.Spec.Template.Spec.InitContainers, set.Spec.Template.Spec.Containers) {
			l.add(m, "Plugin", container.Image)
		}
	}
	if m.Spec.ModuleLoader == nil {
		return
	}
	resolver, selector := mapping.NewResolver(m.Ref(), m.Spec), nodeplan.WithoutReadyLabels(m.Spec.Selector)
	matches := map[*mapping.Match]bool{}
	for _, node := range l.nodes {
		if mapping.Selects(selector, node.Labels) {
			matches[resolver.Match(node.Status.NodeInfo.KernelVersion, node.Labels)] = true
		}
	}
	for _, kernel := range l.kernels {
		for _, match := range resolver.Matches(kernel) {
			matches[match] = true
		}
		if len(resolver.Matches(kernel)) == 0 {
			matches[resolver.Match(kernel, nil)] = true
		}
	}
	for match := range matches {
		switch recipe := match.Recipe; {
		case match.Err != nil:
			l.cmd.PrintErrf("warning: Module %s has no image for one of the kernels: %v\n", m.Ref(), match.Err)
		case recipe == nil:
			l.add(m, "Kmod", match.Config.ContainerImage)
		case recipe.Build == nil:
			l.add(m, "Unsigned", recipe.Sign.UnsignedImage)
		default:
			dockerfile := l.dockerfile(m.Namespace, recipe.Build.DockerfileConfigMap.Name)
			if dockerfile == "" {
				l.cmd.PrintErrf("warning: the base images of Module %s are left out: there is no Dockerfile in ConfigMap %s\n", m.Ref(), recipe.Build.DockerfileConfigMap.Name)
			}
			for _, base := range imageplan.BaseImages(dockerfile, imageplan.Args(m.Ref(), match)) {
				if strings.Contains(base, "$") {
					l.cmd.PrintErrf("warning: the base image %s of Module %s is left out: only the build knows its name\n", base, m.Ref())
				} else {
					l.add(m, "Base", base)
				}
			}
		}
	}
}

func (l *imageLister) add(m *nodeplan.Module, use, image string) {
	switch i := slices.IndexFunc(l.found, func(used usedImage) bool { return used.Image == image }); {
	case image == "":
	case i < 0:
		l.found = append(l.found, usedImage{image, use, []string{m.Ref().String()}})
	case !slices.Contains(l.found[i].Modules, m.Ref().String()):
		l.found[i].Modules = append(l.found[i].Modules, m.Ref().String())
	}
}

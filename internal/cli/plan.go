package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube/manifest"
)

func planCommand() *cobra.Command {
	c := newCluster()
	var files moduleFiles
	var nodesPath string
	cmd := &cobra.Command{
		Use:   "plan -f FILE [--nodes NODES]",
		Short: "Show what Modules would do to the nodes",
		Long: "List the nodes of the cluster that would load, reload or unload a module if the files were applied.\n" +
			"With --nodes it needs no cluster, and prints the NodeModulesConfigs that those nodes would get once every image exists,\n" +
			"taking their ready labels as true. Nodes that match a Module and would not get it are named on standard error.",
		Example: "  kubectl kmod plan -f module.yaml\n  kubectl get nodes -o yaml | kubectl kmod plan -f module.yaml --nodes -",
		Args:    cobra.NoArgs,
	}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("nodes") {
			c.flags.Namespace = &files.namespace
			if err := c.connect(); err != nil {
				return fmt.Errorf("%w; to plan without a cluster, give --nodes", err)
			}
			files.namespace = c.namespace
			modules, err := files.read(cmd)
			if err != nil {
				return err
			}
			return planLive(cmd, c, modules, output)
		}
		if nodesPath == "-" && slices.Contains(files.paths, "-") {
			return errors.New("standard input cannot be both --filename and --nodes")
		}
		modules, modulesErr := files.read(cmd)
		nodes, nodesErr := readNodes(cmd, nodesPath)
		if err := errors.Join(modulesErr, nodesErr); err != nil {
			return err
		}
		*output = cmp.Or(*output, "yaml")
		return output.print(cmd, planConfigs(cmd, modules, nodes), nil)
	}
	files.addFlags(cmd)
	c.flags.Namespace = nil
	c.flags.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&nodesPath, "nodes", "", "the output of kubectl get nodes -o yaml, or - for standard input")
	return cmd
}

func readNodes(cmd *cobra.Command, path string) ([]*corev1.Node, error) {
	objects, err := manifest.Read(path, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	nodes, err := manifest.Nodes(objects)
	if err == nil && len(nodes) == 0 && len(objects) > 0 {
		err = fmt.Errorf("%s: found no Node; use the output of kubectl get nodes -o yaml", path)
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, err
}

type configList struct {
	metav1.TypeMeta `json:",inline"`
	Items           []*v1beta1.NodeModulesConfig `json:"items"`
}

func planConfigs(cmd *cobra.Command, modules []*manifest.Module, nodes []*corev1.Node) *configList {
	planned := make([]*nodeplan.Module, len(modules))
	for i, m := range modules {
		planned[i] = &nodeplan.Module{ObjectMeta: m.ObjectMeta, Spec: &m.Spec}
	}
	planner := nodeplan.New(planned, time.Now())
	planner.TrustLabels = true
	list := &configList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []*v1beta1.NodeModulesConfig{}}
	for _, node := range nodes {
		np := planner.Node(nodeplan.NodeFrom(node), nil)
		if len(np.Spec.Modules) > 0 {
			list.Items = append(list.Items, np.NewConfig())
		}
		warnOfObstacles(cmd, np, modules)
	}
	return list
}

func warnOfObstacles(cmd *cobra.Command, np *nodeplan.NodePlan, modules []*manifest.Module) {
	for _, m := range modules {
		if obstacle := np.Obstacle(m.Ref()); obstacle != "" {
			cmd.PrintErrf("node %s does not get Module %s: %s\n", np.Node.Name, m.Ref(), obstacle)
		}
	}
}

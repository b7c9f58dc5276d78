package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/manifest"
	"github.com/kernelmodules/kernel-modules/internal/plan"
)

func planCommand() *cobra.Command {
	var files moduleFiles
	var nodesPath, output string
	cmd := &cobra.Command{
		Use:   "plan -f FILE --nodes NODES",
		Short: "Show what each node would be asked to load, without a cluster",
		Long: "Print the NodeModulesConfigs that the cluster would get once every image exists, taking the nodes' ready labels as true.\n" +
			"Nodes that match a Module and would not get it are named on standard error.",
		Example: "  kubectl get nodes -o yaml | kubectl kmod plan -f module.yaml --nodes -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output != "yaml" && output != "json" {
				return fmt.Errorf("--output must be yaml or json, not %q", output)
			}
			if nodesPath == "-" && slices.Contains(files.paths, "-") {
				return errors.New("standard input cannot be both --filename and --nodes")
			}
			modules, modulesErr := files.read(cmd)
			nodes, nodesErr := readNodes(cmd, nodesPath)
			if err := errors.Join(modulesErr, nodesErr); err != nil {
				return err
			}
			return printAs(cmd, output, planConfigs(cmd, modules, nodes))
		},
	}
	files.addFlags(cmd)
	cmd.Flags().StringVar(&nodesPath, "nodes", "", "the output of kubectl get nodes -o yaml, or - for standard input")
	cmd.Flags().StringVarP(&output, "output", "o", "yaml", "yaml or json")
	_ = cmd.MarkFlagRequired("nodes")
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
	planned := make([]*plan.Module, len(modules))
	for i, m := range modules {
		planned[i] = &plan.Module{ObjectMeta: m.ObjectMeta, Spec: &m.Spec}
	}
	planner := plan.New(planned, time.Now())
	planner.TrustLabels = true
	list := &configList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []*v1beta1.NodeModulesConfig{}}
	for _, node := range nodes {
		np := planner.Node(plan.NodeFrom(node), nil)
		if len(np.Spec.Modules) > 0 {
			list.Items = append(list.Items, np.NewConfig())
		}
		for _, m := range modules {
			if obstacle := np.Obstacle(m.Ref()); obstacle != "" {
				cmd.PrintErrf("node %s does not get Module %s: %s\n", node.Name, m.Ref(), obstacle)
			}
		}
	}
	return list
}

func printAs(cmd *cobra.Command, format string, value any) error {
	data, err := json.MarshalIndent(value, "", "    ")
	if data = append(data, '\n'); err == nil && format == "yaml" {
		data, err = yaml.JSONToYAML(data)
	}
	if err == nil {
		_, err = cmd.OutOrStdout().Write(data)
	}
	return err
}

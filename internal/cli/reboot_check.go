package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// rebootCheck is the result for one node, as -o json prints it.
type rebootCheck struct {
	Node string `json:"node"`
	// Kernel is the newest kernel that the node has installed.
	Kernel string                `json:"kernel"`
	Safe   bool                  `json:"safe"`
	Risks  []nodeplan.RebootRisk `json:"risks,omitempty"`
}

func rebootCheckCommand() *cobra.Command {
	c := newCluster()
	cmd := &cobra.Command{
		Use:   "reboot-check [NODE...]",
		Short: "Check that nodes would get their kernel modules back after a reboot",
		Long: "Check that each kernel module that a node has loaded would come back if the node booted the newest\n" +
			"kernel that it has installed. Without a name, it checks all nodes.\n\n" +
			"The exit code is 0 if all those nodes are safe to reboot, and 1 otherwise.",
		Args: cobra.ArbitraryArgs,
	}
	c.addFlagsWithoutNamespace(cmd)
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := c.connect(); err != nil {
			return err
		}
		checks, err := checkReboots(cmd.Context(), c, args)
		if err != nil {
			return err
		}
		err = output.print(cmd, items[rebootCheck]{checks}, func(t *table) { printRebootChecks(t, checks) })
		unsafe := slices.DeleteFunc(slices.Clone(checks), func(check rebootCheck) bool { return check.Safe })
		if err == nil && len(unsafe) > 0 {
			err = fmt.Errorf("not safe to reboot: %d of %d nodes", len(unsafe), len(checks))
		}
		return err
	}
	return cmd
}

func checkReboots(ctx context.Context, c *cluster, names []string) ([]rebootCheck, error) {
	modules, err := c.acceptedModules(ctx)
	if err != nil {
		return nil, err
	}
	planner, configs, err := c.planner(ctx, modules)
	if err != nil {
		return nil, err
	}
	hasWorker, err := c.client.NodesWithWorker(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := c.nodes(ctx)
	if err == nil {
		nodes, err = namedNodes(nodes, names)
	}
	checks := []rebootCheck{}
	for _, node := range nodes {
		planned := nodeplan.NodeFrom(node)
		planned.LacksWorker = !hasWorker[node.Name]
		plan := planner.Node(planned, configs[node.Name])
		risks := plan.RebootRisks()
		checks = append(checks, rebootCheck{node.Name, plan.NewestKernel(), len(risks) == 0, risks})
	}
	return checks, err
}

// namedNodes returns all nodes if there are no names.
func namedNodes(all []*corev1.Node, names []string) ([]*corev1.Node, error) {
	if len(names) == 0 {
		return all, nil
	}
	var named []*corev1.Node
	for _, name := range names {
		name = strings.TrimPrefix(name, "node/") // "kubectl get nodes -o name" prints the kind too.
		i := slices.IndexFunc(all, func(node *corev1.Node) bool { return node.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("the cluster has no node %q", name)
		}
		if !slices.Contains(named, all[i]) {
			named = append(named, all[i])
		}
	}
	return named, nil
}

func printRebootChecks(t *table, checks []rebootCheck) {
	t.cells("NODE", "NEWEST KERNEL", "SAFE", "MODULE", "CAUSE")
	for _, check := range checks {
		if check.Safe {
			t.cells(check.Node, check.Kernel, trueOrFalse(true), "", "")
		}
		for _, risk := range check.Risks {
			module := ""
			if risk.Module != nil {
				module = risk.Module.String()
			}
			t.cells(check.Node, check.Kernel, trueOrFalse(false), module, risk.Reason+": "+risk.Message)
		}
	}
}

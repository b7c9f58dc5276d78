package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

func nodeCommand() *cobra.Command {
	c := newCluster()
	cmd := &cobra.Command{
		Use:   "node NODE",
		Short: "Show every Module on one node, from all namespaces",
		Args:  cobra.ExactArgs(1),
	}
	c.flags.AddFlags(cmd.Flags())
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := c.connect(); err != nil {
			return err
		}
		// "kubectl get nodes -o name" prints the kind too.
		name := strings.TrimPrefix(args[0], "node/")
		all, err := explainNode(cmd.Context(), c, name)
		if err != nil {
			return err
		}
		config, err := c.client.Configs.Get(cmd.Context(), name, metav1.GetOptions{})
		if kube.IgnoreNotFound(err) != nil {
			return err
		}
		return output.print(cmd, items[*explanation]{all}, func(t *table) {
			if len(all) == 0 {
				cmd.PrintErrln("No Modules found in any namespace.")
			} else {
				printNode(t, all)
			}
			printPolicies(t, config.Status.Policies)
		})
	}
	return cmd
}

func printNode(t *table, all []*explanation) {
	// The Modules that have nothing to do with the node come last. "kubectl kmod explain" says why they do not match.
	concerns := func(e *explanation) bool { return e.Matching || e.Loaded != nil || e.Reason != "" }
	others := slices.DeleteFunc(slices.Clone(all), concerns)
	all = slices.DeleteFunc(slices.Clone(all), func(e *explanation) bool { return !concerns(e) })
	t.cells("MODULE", "MATCHES", "READY", "UPDATED", "REASON", "LOADED")
	for _, e := range slices.Concat(all, others) {
		loaded := describe(loadedConfig(&e.ModuleState))
		t.cells(e.Module.String(), trueOrFalse(e.Matching), trueOrFalse(e.isReady()), trueOrFalse(e.Updated),
			e.Reason, loaded)
	}
	for _, e := range all {
		if e.Message == "" && e.Refusal == "" {
			continue
		}
		t.row("\n%s:", e.Module)
		if e.Message != "" {
			t.row("  %s: %s", cmp.Or(e.Reason, "Not meant for this node"), e.Message)
		}
		if e.Refusal != "" {
			t.row("  The latest spec is not in force: %s", e.Refusal)
		}
	}
}

// printPolicies prints the worker's last report. A policy's own status names only a few nodes for each reason.
func printPolicies(t *table, reports []v1beta1.PolicyReport) {
	for _, report := range reports {
		t.row("\nKernelModulePolicy %s, as last reported:", report.Name)
		if len(report.Findings) == 0 {
			t.row("  The node complies.")
		}
		for _, finding := range report.Findings {
			t.row("  %s: %s", finding.Reason, finding.Message)
		}
	}
}

// trueOrFalse spells a value as a condition's status is spelled.
func trueOrFalse(value bool) string {
	if value {
		return "True"
	}
	return "False"
}

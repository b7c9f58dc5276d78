package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
)

func statusCommand() *cobra.Command {
	c := newCluster()
	cmd := &cobra.Command{
		Use:               "status [MODULE]",
		Short:             "Show how many nodes are ready and updated, and why the others are not",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeModule,
	}
	c.flags.AddFlags(cmd.Flags())
	output := outputFlag(cmd)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "list the Modules of all namespaces")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := c.connect(); err != nil {
			return err
		}
		if len(args) == 1 {
			m, err := c.module(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return output.print(cmd, summarize(m), func(t *table) { printStatus(t, m) })
		}
		if *everywhere {
			c.namespace = ""
		}
		modules, err := c.modules(cmd.Context(), c.namespace)
		if err != nil {
			return err
		}
		list := items[summary]{Items: []summary{}}
		for _, m := range modules {
			list.Items = append(list.Items, summarize(m))
		}
		return output.print(cmd, list, func(t *table) {
			if len(modules) == 0 {
				cmd.PrintErrf("No Modules found in %s.\n", cmp.Or(c.namespace, "any namespace"))
			} else {
				printStatus(t, modules...)
			}
		})
	}
	return cmd
}

func printStatus(t *table, modules ...*accept.Module) {
	t.row("MODULE\tREADY\tAVAILABLE\tUPDATED\tREVISION\tROLLOUT")
	for _, m := range modules {
		counts, rollout := mainCounts(&m.Status), ptr.Deref(m.Status.Rollout, v1beta1.RolloutStatus{})
		t.row("%s\t%s\t%d/%d\t%d/%[4]d\t%[6]d\t%s", m.Ref(), condition(m, v1beta1.ConditionReady).Status,
			counts.AvailableNumber, counts.NodesMatchingSelectorNumber, rollout.UpdatedNumber, rollout.Revision, condition(m, v1beta1.ConditionProgressing).Reason)
	}
	for _, m := range modules {
		var lines []string
		if accepted := condition(m, v1beta1.ConditionAccepted); accepted.Status != metav1.ConditionTrue {
			lines = append(lines, accepted.Reason+": "+accepted.Message)
		}
		if m.Status.Rollout != nil && m.Status.Rollout.Halt != nil {
			lines = append(lines, "halted by "+condition(m, v1beta1.ConditionDegraded).Message)
		}
		for _, group := range m.Status.NotReady {
			lines = append(lines, fmt.Sprintf("%s on %s: %s", group.Reason, nodesOf(group), group.Message))
		}
		if len(lines) > 0 {
			t.row("\n%s:\n  %s", m.Ref(), strings.Join(lines, "\n  "))
		}
	}
}

// mainCounts returns the loader's counts, or the plugin's if there is no loader.
func mainCounts(status *v1beta1.ModuleStatus) v1beta1.NodeCounts {
	var none v1beta1.NodeCounts
	return cmp.Or(ptr.Deref(status.ModuleLoader, none), ptr.Deref(status.DevicePlugin, none), ptr.Deref(status.DRA, none))
}

// condition returns Unknown for one that is absent, or that is about an earlier spec.
func condition(m *accept.Module, conditionType string) metav1.Condition {
	if c := meta.FindStatusCondition(m.Status.Conditions, conditionType); c != nil && c.ObservedGeneration >= m.Generation {
		return *c
	}
	return metav1.Condition{Status: metav1.ConditionUnknown, Reason: "Pending", Message: "the hooks have not seen the latest spec yet"}
}

func nodesOf(group v1beta1.NodeGroup) string {
	names := strings.Join(group.Nodes, ", ")
	if more := int(group.Count) - len(group.Nodes); more > 0 {
		return fmt.Sprintf("%s and %d more", names, more)
	}
	return names
}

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
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// reasonPending is shown while a Module's status does not yet describe the user's last change.
const reasonPending = "Pending"

// summary is a Module's state, as -o json prints it.
type summary struct {
	v1beta1.ModuleRef `json:",inline"`
	Generation        int64                `json:"generation"`
	Status            v1beta1.ModuleStatus `json:"status"`
}

func summarize(m *accept.Module) summary {
	return summary{m.Ref(), m.Generation, m.Status}
}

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
	allNamespaces := cmd.Flags().BoolP("all-namespaces", "A", false, "list the Modules of all namespaces")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := c.connect(); err != nil {
			return err
		}
		switch {
		case len(args) == 1:
			return showModule(cmd, c, args[0], output)
		case *allNamespaces:
			return listModules(cmd, c, metav1.NamespaceAll, output)
		}
		return listModules(cmd, c, c.namespace, output)
	}
	return cmd
}

func showModule(cmd *cobra.Command, c *cluster, name string, output *format) error {
	m, err := c.module(cmd.Context(), name)
	if err != nil {
		return err
	}
	return output.print(cmd, summarize(m), func(t *table) { printStatus(t, m) })
}

func listModules(cmd *cobra.Command, c *cluster, namespace string, output *format) error {
	modules, err := c.modules(cmd.Context(), namespace)
	if err != nil {
		return err
	}
	summaries := []summary{}
	for _, m := range modules {
		summaries = append(summaries, summarize(m))
	}
	return output.print(cmd, items[summary]{summaries}, func(t *table) {
		if len(modules) == 0 {
			cmd.PrintErrf("No Modules found in %s.\n", cmp.Or(namespace, "any namespace"))
			return
		}
		printStatus(t, modules...)
	})
}

func printStatus(t *table, modules ...*accept.Module) {
	t.cells("MODULE", "READY", "AVAILABLE", "UPDATED", "REVISION", "ROLLOUT")
	for _, m := range modules {
		counts := mainCounts(&m.Status)
		rollout := ptr.Deref(m.Status.Rollout, v1beta1.RolloutStatus{})
		ready := condition(m, v1beta1.ConditionReady).Status
		available := fmt.Sprintf("%d/%d", counts.AvailableNumber, counts.NodesMatchingSelectorNumber)
		updated := fmt.Sprintf("%d/%d", rollout.UpdatedNumber, counts.NodesMatchingSelectorNumber)
		rolloutState := condition(m, v1beta1.ConditionProgressing).Reason
		t.row("%s\t%s\t%s\t%s\t%d\t%s", m.Ref(), ready, available, updated, rollout.Revision, rolloutState)
	}
	for _, m := range modules {
		if lines := whyNotReady(m); len(lines) > 0 {
			t.row("\n%s:\n  %s", m.Ref(), strings.Join(lines, "\n  "))
		}
	}
}

// whyNotReady returns the lines to print below the table for one Module.
func whyNotReady(m *accept.Module) []string {
	var lines []string
	if accepted := condition(m, v1beta1.ConditionAccepted); accepted.Status != metav1.ConditionTrue {
		lines = append(lines, accepted.Reason+": "+accepted.Message)
	}
	if m.Status.Rollout != nil && m.Status.Rollout.Halt != nil {
		lines = append(lines, "halted by "+condition(m, v1beta1.ConditionDegraded).Message)
		lines = append(lines, "to go on, "+nodeplan.HowToEndHalt(m.Ref()))
	}
	switch ready := condition(m, v1beta1.ConditionReady); ready.Reason {
	case v1beta1.ReasonNoMatchingNodes, v1beta1.ReasonDisabled, v1beta1.ReasonKMMRunning:
		lines = append(lines, ready.Reason+": "+ready.Message)
	case v1beta1.ReasonDeleting:
		lines = append(lines, ready.Reason+": the Module goes when every node has unloaded it")
	}
	for _, group := range m.Status.NotReady {
		lines = append(lines, fmt.Sprintf("%s on %s: %s", group.Reason, nodesOf(group), group.Message))
	}
	for _, group := range m.Status.RebootUnsafe {
		lines = append(lines, "A reboot is unsafe on "+nodesOf(group)+": "+group.Reason+": "+group.Message)
	}
	return lines
}

// mainCounts returns the counts for the kernel module, or those for the plugin if the Module loads no kernel module.
func mainCounts(status *v1beta1.ModuleStatus) v1beta1.NodeCounts {
	var none v1beta1.NodeCounts
	loader := ptr.Deref(status.ModuleLoader, none)
	return cmp.Or(loader, ptr.Deref(status.DevicePlugin, none), ptr.Deref(status.DRA, none))
}

// condition returns one of a Module's conditions. If it is absent, or describes an earlier spec, its status is Unknown.
func condition(m *accept.Module, conditionType string) metav1.Condition {
	found := meta.FindStatusCondition(m.Status.Conditions, conditionType)
	// A deletion raises the generation, and no spec is accepted after it.
	isFinal := conditionType == v1beta1.ConditionAccepted && m.DeletionTimestamp != nil
	if found != nil && (found.ObservedGeneration >= m.Generation || isFinal) {
		return *found
	}
	return metav1.Condition{
		Status:  metav1.ConditionUnknown,
		Reason:  reasonPending,
		Message: "the hooks have not seen the latest spec yet",
	}
}

func nodesOf(group v1beta1.NodeGroup) string {
	names := strings.Join(group.Nodes, ", ")
	if more := int(group.Count) - len(group.Nodes); more > 0 {
		return fmt.Sprintf("%s and %d more", names, more)
	}
	return names
}

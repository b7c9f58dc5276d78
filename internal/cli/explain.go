package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// explanation is the state of one Module on one node, as -o json prints it.
type explanation struct {
	Module v1beta1.ModuleRef `json:"module"`
	Node   string            `json:"node"`
	Kernel string            `json:"kernel"`
	// Refusal says why the hooks have not accepted the latest spec.
	Refusal string `json:"refusal,omitempty"`
	nodeplan.ModuleState
}

func explainCommand() *cobra.Command {
	c := newCluster()
	cmd := &cobra.Command{
		Use:   "explain MODULE NODE",
		Short: "Say why a node is or is not ready for a Module",
		Args:  cobra.ExactArgs(2),
	}
	output := outputFlag(cmd)
	return c.onModule(cmd, func(cmd *cobra.Command, m *accept.Module, args []string) error {
		all, err := explainNode(cmd.Context(), c, args[0])
		if err != nil {
			return err
		}
		i := slices.IndexFunc(all, func(e *explanation) bool { return e.Module == m.Ref() })
		if i < 0 {
			return fmt.Errorf("the Module %s is gone", m.Ref())
		}
		return output.print(cmd, all[i], all[i].print)
	})
}

// explainNode returns the state of every Module on a node. It plans the node with the same code and the same inputs
// as the hooks, so it gives the same reasons as the Modules' status.
func explainNode(ctx context.Context, c *cluster, nodeName string) ([]*explanation, error) {
	live, err := c.client.Core.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	modules, err := c.acceptedModules(ctx)
	if err != nil {
		return nil, err
	}
	planner, configs, err := c.planner(ctx, modules)
	if err != nil {
		return nil, err
	}
	planner.Frozen = slices.ContainsFunc(modules, isUnmanaged)
	node := nodeplan.NodeFrom(live)
	if err := c.readWorkloads(ctx, node, nodeplan.NeedsWorkloads(configs[nodeName])); err != nil {
		return nil, err
	}
	plan := planner.Node(node, configs[nodeName])
	all := []*explanation{}
	for _, m := range modules {
		e := &explanation{Module: m.Ref(), Node: node.Name, Kernel: node.Kernel, ModuleState: plan.StateOf(m.Ref())}
		e.addConditions(&accept.Module{ObjectMeta: m.ObjectMeta, Status: m.Status})
		all = append(all, e)
	}
	return all, nil
}

// isUnmanaged reports whether a Module's status shows that the hooks may not change the nodes.
func isUnmanaged(m *nodeplan.Module) bool {
	return slices.ContainsFunc(m.Status.NotReady, func(group v1beta1.NodeGroup) bool {
		return group.Reason == v1beta1.ReasonUnmanaged
	})
}

// addConditions adds what only the Module's status knows.
func (e *explanation) addConditions(m *accept.Module) {
	if accepted := condition(m, v1beta1.ConditionAccepted); accepted.Status != metav1.ConditionTrue {
		e.Refusal = accepted.Message
	}
	ready := meta.FindStatusCondition(m.Status.Conditions, v1beta1.ConditionReady)
	if ready != nil && (ready.Reason == v1beta1.ReasonDisabled || ready.Reason == v1beta1.ReasonKMMRunning) {
		e.Reason, e.Message = ready.Reason, ready.Message
	}
}

func (e *explanation) print(t *table) {
	t.row("Node %s %s Module %s.", e.Node, e.readiness(), e.Module)
	if e.Message != "" {
		t.row("  Why:\t%s", strings.TrimPrefix(e.Reason+": "+e.Message, ": "))
	}
	if e.Refusal != "" {
		t.row("  Latest spec:\tnot in force: %s", e.Refusal)
	}
	t.row("  Kernel:\t%s", e.Kernel)
	if e.RebootUnsafe != "" {
		t.row("  Reboot:\tunsafe: %s", e.RebootUnsafe)
	}
	if e.Desired != nil {
		t.row("  Wanted:\t%s", describe(e.Desired))
	}
	if loaded := e.Loaded; loaded != nil {
		since := loaded.LastTransitionTime.UTC().Format(time.RFC3339)
		t.row("  Loaded:\t%s, since %s", describe(&loaded.Config), since)
		if loaded.ImageDigest != "" {
			t.row("  Digest:\t%s", loaded.ImageDigest)
		}
	}
}

// readiness returns the words between the node and the Module in the first line of the output.
func (e *explanation) readiness() string {
	switch {
	case !e.Matching && e.Loaded != nil && e.NeverUnloaded:
		return "keeps until its next boot, but is not meant to have,"
	case !e.Matching && e.Loaded != nil:
		return "still has, but is not meant to have,"
	case !e.Matching:
		return "is not meant to have"
	case !e.isReady():
		return "is not ready for"
	case e.Updated:
		return "is ready for"
	}
	return "is ready, and not up to date, for"
}

// isReady is false if the node has the ready label, and still waits for a plugin.
func (e *explanation) isReady() bool {
	return e.Available && e.Reason != v1beta1.ReasonPluginNotReady
}

// describe returns a config's image and parameters on one line, or "" if config is nil.
func describe(config *v1beta1.ModuleConfig) string {
	if config == nil {
		return ""
	}
	source := cmp.Or(config.Reference(), "(the node's own)")
	return strings.Join(append([]string{source}, config.Modprobe.Parameters...), " ")
}

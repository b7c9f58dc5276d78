package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

type explanation struct {
	Module v1beta1.ModuleRef `json:"module"`
	Node   string            `json:"node"`
	Kernel string            `json:"kernel"`
	// Refusal says why the latest spec is not in force.
	Refusal string `json:"refusal,omitempty"`
	nodeplan.Outlook
}

func explainCommand() *cobra.Command {
	c := newCluster()
	cmd := &cobra.Command{Use: "explain MODULE NODE", Short: "Say why a node is or is not ready for a Module", Args: cobra.ExactArgs(2)}
	output := outputFlag(cmd)
	return c.onModule(cmd, func(cmd *cobra.Command, m *accept.Module, args []string) error {
		ctx := cmd.Context()
		modules, err := c.inForce(ctx)
		if err != nil {
			return err
		}
		live, err := c.core.CoreV1().Nodes().Get(ctx, args[0], metav1.GetOptions{})
		if err != nil {
			return err
		}
		config, err := c.kmm.Configs.Get(ctx, live.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			config = nil
		} else if err != nil {
			return err
		}
		node := nodeplan.NodeFrom(live)
		if node.Workloads, err = c.podsOn(ctx, node.Name); err != nil {
			return err
		}
		np := nodeplan.New(modules, time.Now()).Node(node.WithPods(node.Workloads), config)
		e := &explanation{Module: m.Ref(), Node: node.Name, Kernel: node.Kernel, Outlook: np.Outlook(m.Ref())}
		if accepted := condition(m, v1beta1.ConditionAccepted); accepted.Status != metav1.ConditionTrue {
			e.Refusal = accepted.Message
		}
		return output.print(cmd, e, e.print)
	})
}

func (e *explanation) print(t *table) {
	verdict := "is not ready for"
	switch {
	case !e.Matching:
		verdict = "is not meant to have"
	case e.Available && e.Updated:
		verdict = "is ready for"
	case e.Available:
		verdict = "is ready, and not up to date, for"
	}
	t.row("Node %s %s Module %s.", e.Node, verdict, e.Module)
	if e.Message != "" {
		t.row("  Why:\t%s", strings.TrimPrefix(e.Reason+": "+e.Message, ": "))
	}
	if e.Refusal != "" {
		t.row("  Latest spec:\tnot in force: %s", e.Refusal)
	}
	t.row("  Kernel:\t%s", e.Kernel)
	if e.Wanted != nil {
		t.row("  Wanted:\t%s", describe(e.Wanted))
	}
	if l := e.Loaded; l != nil {
		t.row("  Loaded:\t%s, since %s", describe(&l.Config), l.LastTransitionTime.UTC().Format(time.RFC3339))
		if l.ImageDigest != "" {
			t.row("  Digest:\t%s", l.ImageDigest)
		}
	}
}

// describe takes nil.
func describe(config *v1beta1.ModuleConfig) string {
	if config == nil {
		return ""
	}
	return strings.Join(append([]string{cmp.Or(config.Reference(), "(the node's own)")}, config.Modprobe.Parameters...), " ")
}

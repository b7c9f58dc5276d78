package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

func rolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Follow and steer the rollout of a Module",
		// Without these, a mistyped subcommand would print the help and exit with 0.
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(rolloutStatusCommand(), historyCommand(), undoCommand(), retryCommand(),
		pauseCommand("pause", "Start the replacement on no further node", true),
		pauseCommand("resume", "Go on with a paused rollout", false))
	return cmd
}

// steering returns a command that changes a Module, and then says what it did.
func steering(cmd *cobra.Command, steer func(*cobra.Command, *cluster, *accept.Module) (done string, err error)) *cobra.Command {
	c, output := newCluster(), outputFlag(cmd)
	return c.onModule(cmd, func(cmd *cobra.Command, m *accept.Module, _ []string) error {
		done, err := steer(cmd, c, m)
		if err != nil {
			return err
		}
		return output.print(cmd, summarize(m), func(t *table) { t.row("Module %s %s", m.Ref(), done) })
	})
}

func pauseCommand(verb, short string, paused bool) *cobra.Command {
	return steering(&cobra.Command{Use: verb + " MODULE", Short: short}, func(cmd *cobra.Command, c *cluster, m *accept.Module) (string, error) {
		var patch struct {
			Spec struct {
				Rollout struct {
					Paused *bool `json:"paused"`
				} `json:"rollout"`
			} `json:"spec"`
		}
		if paused {
			patch.Spec.Rollout.Paused = &paused
		} else if spec, err := m.DecodeSpec(); err == nil && !spec.Rollout.WithDefaults().Paused {
			return "is not paused; a halted rollout takes retry", nil
		}
		return verb + "d", c.patch(cmd.Context(), m, types.MergePatchType, &patch)
	})
}

func retryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "retry MODULE", Short: "Lift a halt, and try again on the nodes that failed or were in use"}
	return steering(cmd, func(cmd *cobra.Command, c *cluster, m *accept.Module) (string, error) {
		patch := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			Annotations: map[string]string{v1beta1.RetryAnnotation: time.Now().UTC().Format(time.RFC3339Nano)},
		}}
		return "is tried again", c.patch(cmd.Context(), m, types.MergePatchType, patch)
	})
}

func undoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undo MODULE", Short: "Go back to an earlier spec, keeping today's spec.rollout"}
	number := cmd.Flags().Int64("to-revision", 0, "the revision to go back to; by default the last that differs")
	return steering(cmd, func(cmd *cobra.Command, c *cluster, m *accept.Module) (string, error) {
		revisions, err := c.revisions(cmd.Context(), m.Namespace)
		if err != nil {
			return "", err
		}
		latest, err := m.DecodeSpec()
		if err != nil {
			latest = &v1beta1.ModuleSpec{}
		}
		for _, r := range m.History(revisions) {
			r.Spec.Rollout = latest.Rollout
			if r.Number == *number || *number == 0 && !equality.Semantic.DeepEqual(r.Spec, latest) {
				patch := kube.Patch{}.Test("/metadata/generation", m.Generation).Set("/spec", r.Spec)
				return fmt.Sprintf("goes back to revision %d", r.Number), c.patch(cmd.Context(), m, types.JSONPatchType, patch)
			}
		}
		if *number != 0 {
			return "", fmt.Errorf("%s has no revision %d; see kubectl kmod rollout history", m.Ref(), *number)
		}
		return "", fmt.Errorf("%s has no earlier revision", m.Ref())
	})
}

type historyItem struct {
	nodeplan.Revision
	// State is "current", "in use" for an older one that nodes still run, or "".
	State string `json:"state,omitempty"`
}

func historyCommand() *cobra.Command {
	c := newCluster()
	cmd := &cobra.Command{Use: "history MODULE", Short: "List the accepted specs that are kept"}
	output := outputFlag(cmd)
	return c.onModule(cmd, func(cmd *cobra.Command, m *accept.Module, _ []string) error {
		revisions, err := c.revisions(cmd.Context(), m.Namespace)
		if err != nil {
			return err
		}
		list := items[historyItem]{Items: []historyItem{}}
		for _, r := range slices.Backward(m.History(revisions)) {
			item := historyItem{Revision: r}
			if r.Name == m.Status.CurrentRevision {
				item.State = "current"
			} else if slices.ContainsFunc(m.Status.OlderRevisions, func(older v1beta1.OlderRevision) bool { return older.Name == r.Name }) {
				item.State = "in use"
			}
			list.Items = append(list.Items, item)
		}
		return output.print(cmd, list, func(t *table) {
			t.row("REVISION\tSTATE\tVERSION\tIMAGES")
			for _, item := range list.Items {
				t.row("%d\t%s\t%s\t%s", item.Number, cmp.Or(item.State, "-"), cmp.Or(item.Spec.Version(), "-"), statusmsg.JoinFirst(slices.Compact(accept.Images(item.Spec)), 2, ", "))
			}
		})
	})
}

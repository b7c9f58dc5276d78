package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// historyItem is one revision, as -o json prints it.
type historyItem struct {
	nodeplan.Revision
	// State is "current" for the latest revision, "in use" for an older one that nodes still run, or else empty.
	State string `json:"state,omitempty"`
}

func historyCommand() *cobra.Command {
	c := newCluster()
	cmd := &cobra.Command{Use: "history MODULE", Short: "List the stored revisions of a Module"}
	output := outputFlag(cmd)
	return c.onModule(cmd, func(cmd *cobra.Command, m *accept.Module, _ []string) error {
		revisions, err := c.revisions(cmd.Context(), m.Namespace)
		if err != nil {
			return err
		}
		history := []historyItem{}
		for _, r := range slices.Backward(m.History(revisions)) {
			history = append(history, historyItem{Revision: r, State: revisionState(&m.Status, r.Name)})
		}
		return output.print(cmd, items[historyItem]{history}, func(t *table) { printHistory(t, history) })
	})
}

func revisionState(status *v1beta1.ModuleStatus, name string) string {
	if name == status.CurrentRevision {
		return "current"
	}
	for _, older := range status.OlderRevisions {
		if older.Name == name {
			return "in use"
		}
	}
	return ""
}

func printHistory(t *table, history []historyItem) {
	t.cells("REVISION", "STATE", "VERSION", "IMAGES")
	for _, item := range history {
		images := slices.Compact(accept.Images(item.Spec))
		firstImages := statusmsg.JoinFirst(images, 2, ", ")
		t.row("%d\t%s\t%s\t%s", item.Number, cmp.Or(item.State, "-"), cmp.Or(item.Spec.Version(), "-"), firstImages)
	}
}

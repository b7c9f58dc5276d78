package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/kube/manifest"
)

// change is what applying the files would do to one kernel module on one node.
type change struct {
	Node   string            `json:"node"`
	Module v1beta1.ModuleRef `json:"module"`
	// Action is Load, Reload, ReloadAtBoot or Unload.
	Action string `json:"action"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

// planLive prints what applying the files would change on the nodes of the cluster.
func planLive(cmd *cobra.Command, c *cluster, files *moduleFiles, output *format) error {
	// As with kubectl apply, a Module without a namespace gets that of the flag, or else of the kubeconfig's context.
	c.flags.Namespace = &files.namespace
	if err := c.connect(); err != nil {
		return fmt.Errorf("%w; to plan without a cluster, give --nodes", err)
	}
	files.namespace = c.namespace
	edits, err := files.read(cmd)
	if err != nil {
		return err
	}
	changes, err := planChanges(cmd, c, edits)
	if err != nil {
		return err
	}
	return output.print(cmd, items[change]{changes}, func(t *table) { printChanges(t, changes) })
}

func planChanges(cmd *cobra.Command, c *cluster, edits []*manifest.Module) ([]change, error) {
	modules, err := c.acceptedModules(cmd.Context())
	if err != nil {
		return nil, err
	}
	modules, err = withEdits(modules, edits)
	if err != nil {
		return nil, err
	}
	nodes, err := c.nodes(cmd.Context())
	if err != nil {
		return nil, err
	}
	configs, err := c.nodeConfigs(cmd.Context())
	if err != nil {
		return nil, err
	}

	planner := nodeplan.New(modules, time.Now())
	changes := []change{}
	unmatched := slices.Clone(edits)
	for _, node := range nodes {
		plan := planner.Node(nodeplan.NodeFrom(node), configs[node.Name])
		for _, m := range edits {
			state := plan.StateOf(m.Ref())
			if action := actionFor(&state); action != "" {
				from, to := describe(loadedConfig(&state)), describe(state.Desired)
				changes = append(changes, change{Node: node.Name, Module: m.Ref(), Action: action, From: from, To: to})
			}
		}
		warnOfObstacles(cmd, plan, edits)
		unmatched = slices.DeleteFunc(unmatched, func(m *manifest.Module) bool {
			return plan.StateOf(m.Ref()).Matching
		})
	}
	for _, m := range unmatched {
		cmd.PrintErrf("no node matches the selector and the tolerations of Module %s\n", m.Ref())
	}
	return changes, nil
}

// withEdits adds the new Modules, and replaces the specs of the others. It refuses an edit that the webhook would.
func withEdits(modules []*nodeplan.Module, edits []*manifest.Module) ([]*nodeplan.Module, error) {
	for _, edit := range edits {
		i := slices.IndexFunc(modules, func(m *nodeplan.Module) bool { return m.Ref() == edit.Ref() })
		if i < 0 {
			modules = append(modules, &nodeplan.Module{ObjectMeta: edit.ObjectMeta, Spec: &edit.Spec})
			continue
		}
		if problems := validate.Update(modules[i].Spec, &edit.Spec); len(problems) > 0 {
			return nil, fmt.Errorf("%s: %w", sourceAndName(edit), problems.ToAggregate())
		}
		modules[i].Spec = &edit.Spec
	}
	return modules, nil
}

func loadedConfig(state *nodeplan.ModuleState) *v1beta1.ModuleConfig {
	if state.Loaded == nil {
		return nil
	}
	return &state.Loaded.Config
}

// actionFor returns what the worker would do to the kernel, or "" if it would do nothing.
func actionFor(state *nodeplan.ModuleState) string {
	loaded, desired := loadedConfig(state), state.Desired
	switch {
	case loaded == nil && desired == nil:
		return ""
	case loaded == nil:
		return "Load"
	case desired == nil && loaded.UnloadPolicy == v1beta1.UnloadNever:
		return ""
	case desired == nil:
		return "Unload"
	case loaded.Fingerprint() == desired.Fingerprint():
		return ""
	case state.AtBoot:
		return "ReloadAtBoot"
	}
	return "Reload"
}

func printChanges(t *table, changes []change) {
	if len(changes) == 0 {
		t.row("No node would load, reload or unload a module.")
		return
	}
	t.cells("NODE", "MODULE", "ACTION", "FROM", "TO")
	for _, c := range changes {
		t.cells(c.Node, c.Module.String(), c.Action, c.From, c.To)
	}
}

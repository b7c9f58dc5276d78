package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/kube/manifest"
)

// change is what applying the files would do to one kernel.
type change struct {
	Node   string            `json:"node"`
	Module v1beta1.ModuleRef `json:"module"`
	// Action is Load, Reload, ReloadAtBoot or Unload.
	Action string `json:"action"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

func planLive(cmd *cobra.Command, c *cluster, edits []*manifest.Module, output *format) error {
	modules, err := c.inForce(cmd.Context())
	if err != nil {
		return err
	}
	if modules, err = withEdits(modules, edits); err != nil {
		return err
	}
	nodes, err := c.core.CoreV1().Nodes().List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	stored, err := c.kmm.Configs.List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	configs := map[string]*v1beta1.NodeModulesConfig{}
	for i := range stored.Items {
		configs[stored.Items[i].Name] = &stored.Items[i]
	}

	planner, list := nodeplan.New(modules, time.Now()), items[change]{Items: []change{}}
	for i := range nodes.Items {
		np := planner.Node(nodeplan.NodeFrom(&nodes.Items[i]), configs[nodes.Items[i].Name])
		for _, m := range edits {
			if o := np.Outlook(m.Ref()); action(&o) != "" {
				list.Items = append(list.Items, change{np.Node.Name, m.Ref(), action(&o), describe(loadedConfig(&o)), describe(o.Wanted)})
			}
		}
		warnOfObstacles(cmd, np, edits)
	}
	return output.print(cmd, list, func(t *table) {
		if len(list.Items) == 0 {
			t.row("No node would load, reload or unload a module.")
			return
		}
		t.row("NODE\tMODULE\tACTION\tFROM\tTO")
		for _, c := range list.Items {
			t.row("%s\t%s\t%s\t%s\t%s", c.Node, c.Module, c.Action, cmp.Or(c.From, "-"), cmp.Or(c.To, "-"))
		}
	})
}

func withEdits(modules []*nodeplan.Module, edits []*manifest.Module) ([]*nodeplan.Module, error) {
	for _, edit := range edits {
		i := slices.IndexFunc(modules, func(m *nodeplan.Module) bool { return m.Ref() == edit.Ref() })
		if i < 0 {
			modules = append(modules, &nodeplan.Module{ObjectMeta: edit.ObjectMeta, Spec: &edit.Spec})
		} else if faults := validate.Update(modules[i].Spec, &edit.Spec); len(faults) > 0 {
			return nil, fmt.Errorf("%s: %w", label(edit), faults.ToAggregate())
		} else {
			modules[i].Spec = &edit.Spec
		}
	}
	return modules, nil
}

func loadedConfig(o *nodeplan.Outlook) *v1beta1.ModuleConfig {
	if o.Loaded == nil {
		return nil
	}
	return &o.Loaded.Config
}

func action(o *nodeplan.Outlook) string {
	switch loaded := loadedConfig(o); {
	case loaded == nil && o.Wanted != nil:
		return "Load"
	case loaded == nil, o.Wanted == nil && loaded.UnloadPolicy == v1beta1.UnloadNever:
		return ""
	case o.Wanted == nil:
		return "Unload"
	case loaded.Fingerprint() == o.Wanted.Fingerprint():
		return ""
	case o.AtBoot:
		return "ReloadAtBoot"
	}
	return "Reload"
}

package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/hook"
	"github.com/kernelmodules/kernel-modules/internal/snapshot"
)

// nodes turns Modules and Nodes into NodeModulesConfigs, and the workers'
// reports into ready labels, events and the Modules' status.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 30},
	Queue:        "/modules/kernel-modules/nodes",
	Kubernetes:   []pkg.KubernetesConfig{snapshot.Modules, snapshot.Revisions, snapshot.Nodes, snapshot.Configs},
	Schedule:     retries,
}, hook.Handler(func(ctx context.Context, run *hook.Run) error {
	run.Writer.Nodes(ctx, run.Cluster)
	return nil
}))

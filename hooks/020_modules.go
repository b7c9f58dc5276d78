package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/hook"
	"github.com/kernelmodules/kernel-modules/internal/snapshot"
)

// modules validates each Module, and gives an accepted spec its finalizer and its revision.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 20},
	Queue:        "/modules/kernel-modules/modules",
	Kubernetes:   []pkg.KubernetesConfig{snapshot.ModuleSpecs, snapshot.Revisions},
	Schedule:     retries,
}, hook.Handler(func(ctx context.Context, run *hook.Run) error {
	run.Writer.Modules(ctx, run.Cluster)
	return nil
}))

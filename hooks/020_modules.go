package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

// modules validates each Module, asks its namespace's admission, gives an
// accepted spec its finalizer and its revision, and hands the plugins to Helm.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 20},
	Queue:        "/modules/kernel-modules/modules",
	Kubernetes:   []pkg.KubernetesConfig{snapshot.ModuleSpecs, snapshot.Revisions, snapshot.Namespaces},
	Schedule:     retries,
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	plugins, err := run.Writer.Modules(ctx, run.Cluster, run.Current, run.IsBeforeHelm())
	if run.Retry(err, "work out the plugins"); err == nil {
		run.Set(values.Plugins, plugins)
	}
	return nil
}))

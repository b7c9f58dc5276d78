package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/modules"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

// This hook accepts or refuses each Module's latest spec, stores it as a revision, and gives the plugins to Helm.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 20},
	Queue:        "/modules/kernel-modules/modules",
	Kubernetes:   []pkg.KubernetesConfig{snapshot.ModuleSpecs, snapshot.Revisions, snapshot.Namespaces},
	Schedule:     retries,
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	plugins, err := modules.Reconcile(ctx, run.Client, run.Cluster, run.Current, run.IsBeforeHelm())
	run.RetryLater(err, "work out the plugins")
	if err == nil {
		run.Set(values.Plugins, plugins)
	}
	return nil
}))

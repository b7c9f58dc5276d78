package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

// discover tells the templates and the other hooks which optional kinds the cluster serves. The engine would not render again when one appears.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 12},
	Queue:        "/modules/kernel-modules/lifecycle",
	Kubernetes:   []pkg.KubernetesConfig{snapshot.OptionalCRDs},
}, hookrun.Handler(func(_ context.Context, run *hookrun.Run) error {
	run.Set(values.Served, run.Cluster.Served)
	if run.Current.Internal.Served = run.Cluster.Served; run.Current.Lack() != "" {
		run.Logger.Warn(run.Current.Lack())
	}
	return nil
}))

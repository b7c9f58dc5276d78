package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

// This hook tells the templates and the other hooks which optional CRDs the cluster has.
// The templates could ask Helm, but addon-operator would not render them again when a CRD appears.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 12},
	Queue:        "/modules/kernel-modules/lifecycle",
	Kubernetes:   []pkg.KubernetesConfig{snapshot.OptionalCRDs},
}, hookrun.Handler(func(_ context.Context, run *hookrun.Run) error {
	run.Set(values.Served, run.Cluster.Served)
	run.Current.Internal.Served = run.Cluster.Served
	if missing := run.Current.MissingForRole(); missing != "" {
		run.Logger.Warn(missing)
	}
	return nil
}))

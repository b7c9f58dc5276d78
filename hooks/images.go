package hooks

import (
	"context"
	"slices"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/forge"
	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
)

// images builds and signs what nodes wait for. It hands an image whose registry is slow to the hook "slow images".
var _ = registry.RegisterFunc(&pkg.HookConfig{
	Queue:      "/modules/kernel-modules/images",
	Kubernetes: inBackground(snapshot.ModuleImages, snapshot.Jobs),
	Schedule:   retries,
}, advanceImages(forge.Quick))

func advanceImages(pace forge.Pace) pkg.ReconcileFunc {
	return hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
		wanted := slices.ContainsFunc(run.Cluster.Modules, func(m *accept.Module) bool { return len(m.Status.Images) > 0 })
		if run.Current.MayWrite() && (wanted || run.Sees(snapshot.Jobs)) {
			run.Retry(run.Forge().Modules(ctx, pace), "see to the images")
		}
		return nil
	})
}

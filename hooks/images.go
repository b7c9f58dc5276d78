package hooks

import (
	"context"
	"slices"
	"time"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/images"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
)

// This hook builds and signs the images that nodes are waiting for.
// If a registry is slow, it leaves that image to the hook in slow_images.go.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	Queue:      "/modules/kernel-modules/images",
	Kubernetes: inBackground(snapshot.ModuleImages, snapshot.Jobs),
	Schedule:   retries,
}, advanceImages(images.FastTimeout))

func advanceImages(timeout time.Duration) pkg.ReconcileFunc {
	return hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
		hasImages := func(m *accept.Module) bool { return len(m.Status.Images) > 0 }
		hasWork := slices.ContainsFunc(run.Cluster.Modules, hasImages) || run.Sees(snapshot.Jobs)
		if run.Current.MayWrite() && hasWork {
			run.RetryLater(images.Reconcile(ctx, run.Client, run.Current, timeout), "build or sign the images")
		}
		return nil
	})
}

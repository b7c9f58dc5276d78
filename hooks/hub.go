package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/hub"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
)

// This hook builds the images of each ManagedClusterModule, and gives its clusters their ManifestWorks.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	Queue:      "/modules/kernel-modules/hub",
	Kubernetes: inBackground(snapshot.ManagedClusterModules, snapshot.Jobs),
	Schedule:   retries,
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	if run.Current.MayWrite() && run.Sees(snapshot.ManagedClusterModules) {
		run.RetryLater(hub.Reconcile(ctx, run.Client, run.Current), "serve the ManagedClusterModules")
	}
	return nil
}))

package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/preflight"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
)

// This hook checks every Module against the kernel of each PreflightValidation.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	Queue:      "/modules/kernel-modules/preflight",
	Kubernetes: inBackground(snapshot.Preflights, snapshot.ModuleRevisions, snapshot.Jobs),
	Schedule:   retries,
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	if run.Current.MayWrite() && run.Sees(snapshot.Preflights) {
		run.RetryLater(preflight.Reconcile(ctx, run.Client, run.Current), "run the preflights")
	}
	return nil
}))

package hooks

import (
	"context"
	"errors"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/lifecycle"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

// This hook gives the running webhook and worker this release's images, before any other hook writes.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 5},
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	release, err := run.Current.Images()
	if err != nil {
		return err
	}
	err = ownWorkloads(run).UpgradeImages(ctx, release)
	if errors.Is(err, lifecycle.ErrNotRolledOut) {
		// The module's readiness reports this. Failing here would also block the next release, which may fix it.
		run.Logger.Warn("going on without the new webhook", "error", err.Error())
	} else if err != nil {
		return err
	}
	run.Set(values.UpgradedTo, release.String())
	return nil
}))

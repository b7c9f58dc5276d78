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

// upgrade images moves the running webhook and worker to this release's images, before any other hook writes.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 5},
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	images, err := run.Current.Images()
	if err == nil {
		err = run.Lifecycle.UpgradeImages(ctx, images)
	}
	if errors.Is(err, lifecycle.ErrNotRolledOut) {
		// Readiness reports it. Failing here would keep the next, corrected release out too.
		run.Logger.Warn("going on without the new webhook", "error", err.Error())
	} else if err != nil {
		return err
	}
	run.Set(values.UpgradedTo, images.String())
	return nil
}))

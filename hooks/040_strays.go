package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/hook"
)

// strays deletes the plugins that a failed Helm upgrade has left behind. It has no schedule, which
// could meet Helm at work, so an error is returned and the engine tries again.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnAfterHelm: &pkg.OrderedConfig{Order: 40},
}, hook.Handler(func(ctx context.Context, run *hook.Run) error {
	if rendered := run.Current.Internal.Plugins; rendered != nil && run.Current.MayWrite() && !run.Current.IsUnmanaged() {
		return run.Writer.RemoveStrays(ctx, rendered)
	}
	return nil
}))

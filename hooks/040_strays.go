package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
)

// strays deletes the plugins that a failed Helm upgrade has left behind.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnAfterHelm: &pkg.OrderedConfig{Order: 40},
	Queue:       "/modules/kernel-modules/lifecycle",
	Schedule:    []pkg.ScheduleConfig{{Name: "retries", Crontab: "* * * * *"}},
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	if rendered := run.Current.Internal.Plugins; rendered != nil && run.Current.MayWrite() && !run.Current.IsUnmanaged() {
		run.Retry(run.Writer.RemoveStrays(ctx, rendered), "look for stray plugins")
	}
	return nil
}))

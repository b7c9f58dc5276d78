package hooks

import (
	"context"
	"time"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

// certificate issues the webhook's certificate, and renews it.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 15},
	Queue:        "/modules/kernel-modules/lifecycle",
	Schedule:     []pkg.ScheduleConfig{{Name: "renewal", Crontab: "17 4 * * *"}},
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	bundle, err := run.Lifecycle.Certificate(ctx, run.Current.Internal.Certificate, time.Now())
	if err == nil {
		run.Set(values.Certificate, bundle)
	}
	return err
}))

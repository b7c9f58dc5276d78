package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/hook"
)

// release runs when the module is disabled. It leaves no object stuck, and the kernels as they are.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnAfterDeleteHelm: &pkg.OrderedConfig{Order: 90},
}, hook.Handler(func(ctx context.Context, run *hook.Run) error {
	return run.Writer.Release(ctx)
}))

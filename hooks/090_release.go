package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// release runs when the module is disabled. It leaves no object stuck, and the kernels as they are.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnAfterDeleteHelm: &pkg.OrderedConfig{Order: 90},
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	// A run that is under way could put back what this removes.
	if err := run.WaitForOtherRuns(); err != nil {
		return err
	}
	// Values outlive a disable, and the next start has to be a whole one.
	for _, path := range []string{values.UpgradedTo, values.Adopted, values.Plugins} {
		run.Values.Remove(path)
	}
	rival, err := run.Lifecycle.Rival(ctx)
	if err == nil && rival == "" { // or else the labels and the finalizers are KMM's
		err = run.Writer.Release(ctx)
	}
	if err == nil && run.Current.Serves(ocm.ClusterClaimCRD) {
		err = run.Writer.Claim(ctx, nil, false)
	}
	if err != nil || hookrun.OnDeckhouse() {
		return err
	}
	return run.Lifecycle.ReportDisabled(ctx)
}))

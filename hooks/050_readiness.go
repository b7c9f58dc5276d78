package hooks

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/lifecycle"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
)

// readiness reports on the ModuleConfig whether the module is ready. On Deckhouse, ReadinessProbe reports in its place.
var _ = !hookrun.OnDeckhouse() && registry.RegisterFunc(&pkg.HookConfig{
	OnAfterHelm: &pkg.OrderedConfig{Order: 50},
	Queue:       "/modules/kernel-modules/readiness",
	Kubernetes:  []pkg.KubernetesConfig{snapshot.Workload("DaemonSet", lifecycle.Worker), snapshot.Workload("Deployment", lifecycle.Webhook)},
	Schedule:    retries,
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	run.Retry(run.Lifecycle.ReportReadiness(ctx, run.Current), "report readiness")
	return nil
}))

// ReadinessProbe is for Deckhouse, which runs it every 15 seconds. Elsewhere the SDK would fail on it for ever.
var ReadinessProbe = hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	return run.Lifecycle.Probe(ctx, run.Current)
})

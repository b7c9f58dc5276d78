package hooks

import (
	"context"
	"errors"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

// adopt clears away what KMM left, and holds the other hooks back for as long as KMM's controller runs.
// The worker takes over what KMM loaded, and the modules hook replaces its plugins.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 10},
	Queue:        "/modules/kernel-modules/lifecycle",
	Kubernetes:   []pkg.KubernetesConfig{snapshot.KMMDeployments},
	Schedule:     []pkg.ScheduleConfig{{Name: "leftovers", Crontab: "*/5 * * * *"}},
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	rival, err := run.Lifecycle.Rival(ctx)
	if err != nil {
		return err
	}
	run.Set(values.Rival, rival)
	if rival != "" || !run.Current.IsUpgraded() {
		run.Set(values.Adopted, false)
		return nil
	}
	if run.Current.Internal.Adopted && run.IsBeforeHelm() {
		return nil // the rest reads every node, and its schedule sees to it
	}
	err = errors.Join(run.Lifecycle.RemoveDeadWebhooks(ctx), run.Lifecycle.FreePods(ctx, "", v1beta1.ModuleNameLabel))
	if !run.Current.IsUnmanaged() {
		err = errors.Join(err, run.Lifecycle.RemoveOldLabels(ctx))
	}
	run.Retry(err, "clear away what KMM left")
	run.Set(values.Adopted, true)
	return nil
}))

package hooks

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// nodes turns Modules and Nodes into NodeModulesConfigs, paces rollouts, and turns the reports of
// workers and plugins into ready labels, events and the Modules' status.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	OnBeforeHelm: &pkg.OrderedConfig{Order: 30},
	Queue:        "/modules/kernel-modules/nodes",
	Kubernetes:   []pkg.KubernetesConfig{snapshot.Modules, snapshot.Revisions, snapshot.Nodes, snapshot.Configs, snapshot.PluginPods},
	Schedule:     retries,
}, hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	run.Set(values.MultiNode, len(run.Cluster.Nodes) > 1)
	if !run.Current.MayWrite() {
		standAside(ctx, run)
		return nil
	}
	if run.Current.Serves(ocm.ClusterClaimCRD) {
		run.Retry(run.Writer.Claim(ctx, run.Cluster.Nodes, run.Current.Role == values.RoleSpoke), "publish the kernels")
	}
	ownNamespace := cmp.Or(os.Getenv(settings.PodNamespaceVariable), os.Getenv("ADDON_OPERATOR_NAMESPACE"))
	options := nodeplan.Options{Frozen: run.Current.IsUnmanaged(), OwnNamespace: ownNamespace}
	run.Writer.Nodes(ctx, run.Cluster, options, writeBudget(run))
	return nil
}))

// standAside runs while KMM's controller does, and until the hooks that come first have succeeded.
// Neither may leave a node labelled as ready after a reboot.
func standAside(ctx context.Context, run *hookrun.Run) {
	if !run.Current.IsUnmanaged() {
		run.Writer.ExpireLabels(ctx, run.Cluster)
	}
	if rival := run.Current.Internal.Rival; rival != "" {
		run.Writer.YieldStatus(ctx, run.Cluster.Modules, rival)
	}
}

// writeBudget grows with the snapshots, so that reading them stays a small part of a run.
// Before Helm, a run holds the queue of all Deckhouse modules, and only has to set the others going.
func writeBudget(run *hookrun.Run) time.Duration {
	if run.IsBeforeHelm() {
		return 300 * time.Millisecond
	}
	entries := time.Duration(len(run.Cluster.Nodes) * len(run.Cluster.Modules))
	return min(3*time.Second+entries*300*time.Microsecond, 20*time.Second)
}

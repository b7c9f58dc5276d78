package apply

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/intake"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/plan"
	"github.com/kernelmodules/kernel-modules/internal/snapshot"
)

// writeBudget is how long a run goes on starting node writes. Those it made start
// the next run, which has fresh snapshots, so the first nodes of a large fleet
// get their labels without waiting for the last to get their specs.
const writeBudget = 3 * time.Second

// fleetRun is one run of the nodes hook.
type fleetRun struct {
	*Writer
	cluster   *snapshot.Cluster
	modules   []*plan.Module
	unmanaged bool

	mu      sync.Mutex // guards planner and plans while nodes are written
	planner *plan.Planner
	plans   map[string]*plan.NodePlan
}

// Nodes brings NodeModulesConfigs, node labels, events and the Modules' status in line with the plan.
// If unmanaged, it writes the status alone.
func (w *Writer) Nodes(ctx context.Context, cluster *snapshot.Cluster, unmanaged bool) {
	r := &fleetRun{Writer: w, cluster: cluster, unmanaged: unmanaged}
	due := r.plan(cluster.Modules)
	if slices.ContainsFunc(due, func(np *plan.NodePlan) bool { return np.ChangesConfig() || np.Disrupts() }) {
		// A stale or empty snapshot of the Modules must not reach a kernel.
		live, err := w.listModules(ctx)
		if err != nil {
			w.failed(err, "confirm the Modules", "all")
			return
		}
		due = r.plan(live)
	}

	deadline := time.Now().Add(writeBudget)
	inParallel(due, func(np *plan.NodePlan) {
		if time.Now().Before(deadline) {
			w.failed(r.settle(ctx, np), "update a node", np.Node.Name)
		}
	})
	inParallel(r.orphans(cluster.Configs), func(config *v1beta1.NodeModulesConfig) {
		w.failed(r.deleteOrphan(ctx, config), "delete the config of a deleted node", config.Name)
	})

	plans := make([]*plan.NodePlan, 0, len(r.plans))
	for _, np := range r.plans {
		plans = append(plans, np)
	}
	released := r.releasable(ctx, plans)
	inParallel(r.modules, func(m *plan.Module) {
		if slices.Contains(released, m) {
			w.failed(w.removeFinalizer(ctx, &m.ObjectMeta), "remove the finalizer", m.Ref().String())
		} else if status := r.planner.Status(m, plans); !equality.Semantic.DeepEqual(status, m.Status) {
			patch := kube.Guarded(m.ResourceVersion).Set("/status", status)
			w.failed(w.patchModule(ctx, m.Ref(), patch, "status"), "write the status", m.Ref().String())
		}
	})
}

// plan plans every node, and returns those that need a write. Labels come first: workloads wait for them.
func (r *fleetRun) plan(modules []*intake.Module) []*plan.NodePlan {
	r.modules = intake.InForce(modules, r.cluster.Revisions)
	r.planner = plan.New(r.modules, time.Now())
	r.planner.Frozen = r.unmanaged
	r.plans = make(map[string]*plan.NodePlan, len(r.cluster.Nodes))
	configs := make(map[string]*v1beta1.NodeModulesConfig, len(r.cluster.Configs))
	for _, config := range r.cluster.Configs {
		configs[config.Name] = config
	}
	var labels, specs []*plan.NodePlan
	for _, node := range r.cluster.Nodes {
		switch np := r.replan(node, configs[node.Name]); {
		case r.unmanaged:
		case np.ChangesNode():
			labels = append(labels, np)
		case np.ChangesConfig():
			specs = append(specs, np)
		}
	}
	return append(labels, specs...)
}

func (r *fleetRun) replan(node *plan.Node, config *v1beta1.NodeModulesConfig) *plan.NodePlan {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.plans[node.Name] = r.planner.Node(node, config)
	return r.plans[node.Name]
}

// orphans returns the configs whose Node is not in the snapshot.
func (r *fleetRun) orphans(configs []*v1beta1.NodeModulesConfig) []*v1beta1.NodeModulesConfig {
	return slices.DeleteFunc(slices.Clone(configs), func(c *v1beta1.NodeModulesConfig) bool { return r.plans[c.Name] != nil })
}

// deleteOrphan does not wait for the garbage collector, which misses a config that has no owner.
func (r *fleetRun) deleteOrphan(ctx context.Context, config *v1beta1.NodeModulesConfig) error {
	if _, err := r.core.CoreV1().Nodes().Get(ctx, config.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return r.kmm.Configs.Delete(ctx, config.Name, *metav1.NewRVDeletionPrecondition(config.ResourceVersion))
}

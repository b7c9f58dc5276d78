// Package fleet is one run of the nodes hook: it plans every node, confirms with live reads
// whatever a stale snapshot could get wrong, and puts the writes in an order that is safe to cut off.
package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// API is the cluster. Its errors are those of Kubernetes' clients, and every write has a precondition.
type API interface {
	Modules(ctx context.Context) ([]*nodeplan.Module, error)
	Node(ctx context.Context, name string) (*nodeplan.Node, error)
	// Config returns nil if the node has none.
	Config(ctx context.Context, node string) (*v1beta1.NodeModulesConfig, error)
	Configs(ctx context.Context) ([]v1beta1.NodeModulesConfig, error)
	Pods(ctx context.Context, node string, onlyPlugins bool) ([]*corev1.Pod, error)

	CreateConfig(ctx context.Context, config *v1beta1.NodeModulesConfig) error
	// WriteConfig writes a plan's spec, if the config is as the plan saw it.
	WriteConfig(ctx context.Context, np *nodeplan.NodePlan) error
	DeleteConfig(ctx context.Context, config *v1beta1.NodeModulesConfig) error
	// WriteNode writes a plan's labels, annotations, taints and cordon, and then its events. It returns the Node.
	WriteNode(ctx context.Context, np *nodeplan.NodePlan) (*nodeplan.Node, error)
	// Evict does not wait, and a disruption budget's refusal is no error.
	Evict(ctx context.Context, pod *corev1.Pod) error
	// WriteStatus writes a status, if the Module is as it was seen, and then the events.
	WriteStatus(ctx context.Context, m *nodeplan.Module, status *v1beta1.ModuleStatus, events []nodeplan.Event) error
	RemoveFinalizer(ctx context.Context, m *nodeplan.Module) error

	// Failed is told of each outcome, and err may be nil. What has failed is left to the next run.
	Failed(err error, doing, object string)
}

// Snapshot is the cluster as a run is told of it. Any part may be stale.
type Snapshot struct {
	Modules []*nodeplan.Module
	Nodes   []*nodeplan.Node
	Configs []*v1beta1.NodeModulesConfig
}

type run struct {
	api     API
	seen    *Snapshot
	options nodeplan.Options
	modules []*nodeplan.Module
	// caughtUp is set once the run has reached the nodes that no run before it gave a config.
	caughtUp atomic.Bool

	mu      sync.Mutex // guards planner and plans while nodes are written
	planner *nodeplan.Planner
	plans   map[string]*nodeplan.NodePlan
}

// Run brings NodeModulesConfigs, Nodes and the Modules' status in line with the plan.
// With options.Frozen, it writes the status alone.
//
// It goes on starting node writes for the time of budget. Those it made start the next run, which has fresh
// snapshots, so the first nodes of a large fleet get their labels without waiting for the last to get their specs.
func Run(ctx context.Context, api API, seen *Snapshot, options nodeplan.Options, budget time.Duration) {
	r := &run{api: api, seen: seen, options: options}
	due := r.plan(seen.Modules)
	if slices.ContainsFunc(due, func(np *nodeplan.NodePlan) bool { return np.ChangesConfig() || np.Disrupts() }) {
		// A stale or empty snapshot of the Modules must not reach a kernel.
		live, err := api.Modules(ctx)
		if err != nil {
			api.Failed(err, "confirm the Modules", "all")
			return
		}
		if !slices.EqualFunc(live, seen.Modules, func(a, b *nodeplan.Module) bool { return a.UID == b.UID && a.ResourceVersion == b.ResourceVersion }) {
			due = r.plan(live)
		}
	}
	if slices.ContainsFunc(r.modules, isArriving) {
		due = withFewSpecs(due)
	}

	deadline := time.Now().Add(budget)
	kube.InParallel(due, func(np *nodeplan.NodePlan) {
		if time.Now().Before(deadline) {
			api.Failed(r.settle(ctx, np), "update a node", np.Node.Name)
		}
	})
	kube.InParallel(r.orphans(), func(config *v1beta1.NodeModulesConfig) {
		api.Failed(r.deleteOrphan(ctx, config), "delete the config of a deleted node", config.Name)
	})
	r.report(ctx)
}

// plan plans every node, and returns those that need a write. Labels come first: workloads wait for them.
func (r *run) plan(modules []*nodeplan.Module) []*nodeplan.NodePlan {
	r.modules, r.planner = modules, nodeplan.New(modules, time.Now())
	r.planner.Options = r.options
	r.plans = make(map[string]*nodeplan.NodePlan, len(r.seen.Nodes))
	configs := make(map[string]*v1beta1.NodeModulesConfig, len(r.seen.Configs))
	for _, config := range r.seen.Configs {
		configs[config.Name] = config
	}
	var labels, specs []*nodeplan.NodePlan
	for _, node := range r.seen.Nodes {
		switch np := r.replan(node, configs[node.Name]); {
		case r.options.Frozen:
		case np.ChangesNode():
			labels = append(labels, np)
		case np.ChangesConfig(), nodeplan.NeedsWorkloads(np.Config):
			specs = append(specs, np)
		}
	}
	return append(labels, specs...)
}

func (r *run) replan(node *nodeplan.Node, config *v1beta1.NodeModulesConfig) *nodeplan.NodePlan {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.plans[node.Name] = r.planner.Node(node, config)
	return r.plans[node.Name]
}

func (r *run) allPlans() []*nodeplan.NodePlan {
	return slices.Collect(maps.Values(r.plans))
}

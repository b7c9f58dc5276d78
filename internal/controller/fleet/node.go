package fleet

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// liveTries allows for a heartbeat between the read of a Node and its write. No event would announce that conflict.
const liveTries = 3

// settle carries out one node's plan. What takes something away, and what has met
// a newer object, is planned again from live objects.
func (r *run) settle(ctx context.Context, np *nodeplan.NodePlan) (err error) {
	if !np.Disrupts() && !r.hasUnseenConfig(ctx, np) {
		// A failed test in a patch comes back as Invalid.
		if err := r.write(ctx, np); !kube.IsStale(err) && !apierrors.IsInvalid(err) {
			return err
		}
	}
	for range liveTries {
		var live *nodeplan.NodePlan
		if live, err = r.planLive(ctx, np.Node); err == nil {
			err = r.write(ctx, live)
		}
		if !apierrors.IsConflict(err) {
			break
		}
	}
	return err
}

// hasUnseenConfig saves the create that would fail because the snapshot lags behind the last run. Runs go through
// the nodes in one order, so once a config is really missing, the rest are too, and need no read.
func (r *run) hasUnseenConfig(ctx context.Context, np *nodeplan.NodePlan) bool {
	if np.Config != nil || !np.ChangesConfig() || r.caughtUp.Load() {
		return false
	}
	config, err := r.api.Config(ctx, np.Node.Name)
	if err == nil && config != nil {
		return true
	}
	r.caughtUp.Store(true)
	return false
}

// planLive reads the Node before its config. A turn that ends in between has then moved the Node on, and the write fails.
func (r *run) planLive(ctx context.Context, seen *nodeplan.Node) (*nodeplan.NodePlan, error) {
	node, err := r.api.Node(ctx, seen.Name)
	if err != nil {
		return nil, err
	}
	config, err := r.api.Config(ctx, node.Name)
	if err != nil {
		return nil, err
	}
	if all := nodeplan.NeedsWorkloads(config); all || len(seen.Pods) > 0 || r.planner.HasPlugins() {
		if node.Workloads, err = r.api.Pods(ctx, node.Name, !all); err != nil {
			return nil, err
		}
	}
	return r.replan(node.WithPods(node.Workloads), config), nil
}

// write takes a label away before it lets the worker unload. A missing config
// comes first instead, because the labels are then the only trace of what the node has.
func (r *run) write(ctx context.Context, np *nodeplan.NodePlan) error {
	if np.Config == nil && np.ChangesConfig() {
		if err := r.api.CreateConfig(ctx, np.NewConfig()); err != nil {
			return err
		}
	}
	if np.ChangesNode() {
		node, err := r.api.WriteNode(ctx, np)
		if err != nil {
			return err
		}
		np.Node.Labels, np.Node.Annotations = node.Labels, node.Annotations
	}
	var errs error
	for _, pod := range np.Evict {
		errs = errors.Join(errs, r.api.Evict(ctx, pod))
	}
	if np.Config != nil && np.ChangesConfig() {
		errs = errors.Join(errs, r.api.WriteConfig(ctx, np))
	}
	return errs
}

// orphans returns the configs whose Node is not in the snapshot.
func (r *run) orphans() []*v1beta1.NodeModulesConfig {
	return slices.DeleteFunc(slices.Clone(r.seen.Configs), func(c *v1beta1.NodeModulesConfig) bool { return r.plans[c.Name] != nil })
}

// deleteOrphan does not wait for the garbage collector, which misses a config that has no owner.
func (r *run) deleteOrphan(ctx context.Context, config *v1beta1.NodeModulesConfig) error {
	if _, err := r.api.Node(ctx, config.Name); !apierrors.IsNotFound(err) {
		return err
	}
	return r.api.DeleteConfig(ctx, config)
}

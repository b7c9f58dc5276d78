package fleet

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// report writes each Module's status, or lets a deleted Module go.
func (r *run) report(ctx context.Context) {
	vacant := r.vacantPlaces(ctx)
	plans := r.allPlans()
	released := r.releasable(ctx, plans)
	kube.InParallel(r.modules, func(m *nodeplan.Module) {
		if slices.Contains(released, m) {
			r.api.Failed(r.api.RemoveFinalizer(ctx, m), "remove the finalizer", m.Ref().String())
		} else if status := r.planner.Status(m, plans, vacant[m]); !equality.Semantic.DeepEqual(status, m.Status) {
			r.api.Failed(r.api.WriteStatus(ctx, m, &status, nodeplan.Events(m, &status)), "write the status", m.Ref().String())
		}
	})
}

type claim struct {
	module *nodeplan.Module
	place  v1beta1.Place
	seen   *nodeplan.NodePlan
}

// vacantPlaces returns the places that their nodes are done with, by the snapshots and then by live reads.
func (r *run) vacantPlaces(ctx context.Context) map[*nodeplan.Module][]v1beta1.Place {
	var candidates []claim
	for _, m := range r.modules {
		if m.Status.Rollout == nil {
			continue
		}
		for _, place := range m.Status.Rollout.Places {
			if np := r.plans[place.Node]; np == nil || np.Vacates(m.Ref(), place) {
				candidates = append(candidates, claim{m, place, np})
			}
		}
	}
	var mu sync.Mutex
	vacant := map[*nodeplan.Module][]v1beta1.Place{}
	kube.InParallel(candidates, func(c claim) {
		isVacant, err := r.isVacant(ctx, c)
		if r.api.Failed(err, "confirm the end of a turn", c.place.Node); isVacant {
			mu.Lock()
			defer mu.Unlock()
			vacant[c.module] = append(vacant[c.module], c.place)
		}
	})
	return vacant
}

// isVacant leaves the live plan for the status, so that a failure halts the rollout in the write that frees its place.
func (r *run) isVacant(ctx context.Context, c claim) (bool, error) {
	config, err := r.api.Config(ctx, c.place.Node)
	if err != nil {
		return false, err
	}
	node, err := r.api.Node(ctx, c.place.Node)
	if err != nil {
		return apierrors.IsNotFound(err), err
	}
	if c.seen != nil {
		node.Pods = c.seen.Node.Pods
	}
	return r.replan(node, config).Vacates(c.module.Ref(), c.place), nil
}

// releasable returns the deleted Modules that no node holds, by the snapshots and then by a live read.
func (r *run) releasable(ctx context.Context, plans []*nodeplan.NodePlan) []*nodeplan.Module {
	free := slices.DeleteFunc(slices.Clone(r.modules), func(m *nodeplan.Module) bool {
		return m.DeletionTimestamp == nil || !slices.Contains(m.Finalizers, v1beta1.ModuleFinalizer) ||
			slices.ContainsFunc(plans, func(np *nodeplan.NodePlan) bool { return np.Holds(m.Ref()) })
	})
	if len(free) == 0 {
		return nil
	}
	live, err := r.api.Configs(ctx)
	if err != nil {
		r.api.Failed(err, "confirm that deleted Modules are unloaded", "all")
		return nil
	}
	for i := range live {
		config := &live[i]
		// A Node that the snapshot lacks is taken to be in the boot that its worker reported.
		holds := func(ref v1beta1.ModuleRef) bool {
			return config.Spec.Find(ref) != nil || config.Status.Find(ref) != nil
		}
		if seen := r.plans[config.Name]; seen != nil {
			holds = r.planner.Node(seen.Node, config).Holds
		}
		free = slices.DeleteFunc(free, func(m *nodeplan.Module) bool { return holds(m.Ref()) })
	}
	return free
}

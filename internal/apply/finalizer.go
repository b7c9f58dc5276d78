package apply

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/plan"
)

// releasable returns the deleted Modules that no node holds, by the snapshots and then by a live read.
func (r *fleetRun) releasable(ctx context.Context, plans []*plan.NodePlan) []*plan.Module {
	free := slices.DeleteFunc(slices.Clone(r.modules), func(m *plan.Module) bool {
		return m.DeletionTimestamp == nil || !slices.Contains(m.Finalizers, v1beta1.ModuleFinalizer) ||
			slices.ContainsFunc(plans, func(np *plan.NodePlan) bool { return np.Holds(m.Ref()) })
	})
	if len(free) == 0 {
		return nil
	}
	live, err := r.kmm.Configs.List(ctx, metav1.ListOptions{})
	if err != nil {
		r.failed(err, "confirm that deleted Modules are unloaded", "all")
		return nil
	}
	for i := range live.Items {
		config := &live.Items[i]
		// A Node that the snapshot lacks is taken to be in the boot that its worker reported.
		holds := func(ref v1beta1.ModuleRef) bool {
			return config.Spec.Find(ref) != nil || config.Status.Find(ref) != nil
		}
		if seen := r.plans[config.Name]; seen != nil {
			holds = r.planner.Node(seen.Node, config).Holds
		}
		free = slices.DeleteFunc(free, func(m *plan.Module) bool { return holds(m.Ref()) })
	}
	return free
}

func (w *Writer) removeFinalizer(ctx context.Context, m *metav1.ObjectMeta) error {
	rest := slices.DeleteFunc(slices.Clone(m.Finalizers), func(f string) bool { return f == v1beta1.ModuleFinalizer })
	if len(rest) == len(m.Finalizers) {
		return nil
	}
	ref := v1beta1.ModuleRef{Namespace: m.Namespace, Name: m.Name}
	return w.patchModule(ctx, ref, kube.Guarded(m.ResourceVersion).Set("/metadata/finalizers", rest))
}

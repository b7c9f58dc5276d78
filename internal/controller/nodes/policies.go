package nodes

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/decide/lastapplied"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// This file reads the KernelModulePolicies, and writes their status.

type policy = v1alpha1.KernelModulePolicy

// asWritten returns the policies with the selector keys that kubectl apply has dropped.
func asWritten(stored []*policy) []*policy {
	policies := make([]*policy, len(stored))
	for i, p := range stored {
		policies[i] = p.DeepCopy()
		lastapplied.RestorePolicy(&policies[i].ObjectMeta, &policies[i].Spec)
	}
	return policies
}

func isSamePolicy(a, b *policy) bool {
	return a.UID == b.UID && a.ResourceVersion == b.ResourceVersion
}

// confirmPolicies returns an error if a plan changes a node's policies, and those have changed since the run read them.
func (r *run) confirmPolicies(ctx context.Context, np *nodeplan.NodePlan) error {
	if !np.ChangesPolicies() {
		return nil
	}
	live, err := r.api.Policies(ctx)
	hasSameSpec := func(a, b *policy) bool { return a.UID == b.UID && equality.Semantic.DeepEqual(a.Spec, b.Spec) }
	if err == nil && !slices.EqualFunc(asWritten(live), asWritten(r.policies), hasSameSpec) {
		return outdated("kernelmodulepolicies", "all")
	}
	return err
}

// updatePolicies writes each policy's status. If a policy has lost selector keys, it writes those instead.
func (r *run) updatePolicies(ctx context.Context) {
	if len(r.policies) == 0 {
		return
	}
	withWorker, err := r.api.NodesWithWorker(ctx, len(r.plans))
	if err != nil {
		r.api.LogFailure(err, "find the nodes that have a worker", "all")
		return
	}
	for name, np := range r.plans {
		np.Node.LacksWorker = withWorker != nil && !withWorker[name]
	}
	statuses := r.planner.PolicyStatuses(slices.Collect(maps.Values(r.plans)))
	kube.InParallel(r.policies, func(p *policy) {
		var err error
		if restoration := lastapplied.RestorePolicy(&p.ObjectMeta, p.Spec.DeepCopy()); restoration != nil {
			err = r.api.PatchPolicy(ctx, p.Name, apiclient.RestorationPatch(p.ResourceVersion, restoration))
		} else if status := statuses[p.Name]; !equality.Semantic.DeepEqual(status, &p.Status) {
			err = r.api.PatchPolicy(ctx, p.Name+"/status", kube.Guarded(p.ResourceVersion).Set("/status", status))
		}
		r.api.LogFailure(err, "update a policy", p.Name)
	})
}

func (a *clusterAPI) Policies(ctx context.Context) ([]*policy, error) {
	return kube.List[policy](ctx, a.client.Raw().Get().AbsPath(v1alpha1.Path))
}

func (a *clusterAPI) PatchPolicy(ctx context.Context, path string, patch kube.Patch) error {
	return a.client.Patch(ctx, v1alpha1.Path+"/"+path, patch)
}

func (a *clusterAPI) NodesWithWorker(ctx context.Context, nodes int) (map[string]bool, error) {
	workers, err := a.client.Core.AppsV1().DaemonSets(v1beta1.Namespace).Get(ctx, "worker", metav1.GetOptions{})
	if err == nil && int(workers.Status.NumberReady) >= nodes {
		return nil, nil
	}
	return a.client.NodesWithWorker(ctx)
}

// ReportPoliciesUnknown says on each policy why the hooks no longer know whether it is enforced.
func ReportPoliciesUnknown(ctx context.Context, client *apiclient.Client, reason, message string) error {
	api := &clusterAPI{client: client}
	policies, err := api.Policies(ctx)
	if err != nil {
		return kube.IgnoreNotFound(err)
	}
	return kube.TryInParallel(policies, func(p *policy) error {
		status := nodeplan.UnknownPolicyStatus(p, reason, message)
		if equality.Semantic.DeepEqual(status, &p.Status) {
			return nil
		}
		return kube.IgnoreNotFound(api.PatchPolicy(ctx, p.Name+"/status", kube.Patch{}.Set("/status", status)))
	})
}

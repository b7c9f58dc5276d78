package forge

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	hubplan "github.com/kernelmodules/kernel-modules/internal/decide/hub"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

func (f *Forge) api() rest.Interface {
	return f.Core.Discovery().RESTClient()
}

// Hub gives each ManagedClusterModule's clusters their ManifestWorks. The kinds of Open Cluster Management
// are polled: a subscription to one that is not installed would keep the module from starting.
func (f *Forge) Hub(ctx context.Context, current *values.Values) error {
	if err := f.ReadJobs(ctx); err != nil {
		return err
	}
	stored, err := kube.List[hubplan.Stored](ctx, f.api().Get().AbsPath(hubapi.Path))
	if err != nil {
		return err
	}
	if why, message := whyIdle(current); why != "" {
		kube.InParallel(stored, func(s *hubplan.Stored) { f.report(ctx, s, hubplan.Idle(s, why, message, time.Now())) })
		return nil
	}

	// The works come first: one for a cluster that the list lacks would be deleted.
	works, err := kube.List[ocm.ManifestWork](ctx, f.api().Get().AbsPath(ocm.WorksPath("")).Param("labelSelector", hubapi.NameLabel))
	if err != nil {
		return err
	}
	managed, err := kube.List[ocm.ManagedCluster](ctx, f.api().Get().AbsPath(ocm.ManagedClustersPath))
	if err != nil {
		return err
	}
	clusters := make([]*hubplan.Cluster, len(managed))
	for i, c := range managed {
		clusters[i] = hubplan.NewCluster(c)
	}

	slices.SortFunc(stored, func(a, b *hubplan.Stored) int { return nodeplan.ByAge(&a.ObjectMeta, &b.ObjectMeta) })
	var modules []*hubplan.Module
	var wants []*imageplan.Want
	for _, s := range stored {
		if s.DeletionTimestamp == nil { // the garbage collector takes the works of the others
			m := hubplan.New(s, clusters, current.Hub.Namespace)
			modules, wants = append(modules, m), append(wants, m.Wants...)
		}
	}
	f.Read(ctx, wants)
	f.Collect(ctx, hubapi.KindManagedClusterModule, wants)
	// Each is decided against the others as they were found.
	var others []*imageplan.Want
	for _, w := range wants {
		others = append(others, new(*w))
	}

	InParallel(modules, func(m *hubplan.Module) {
		// A spoke that cannot pull may mean that the registry has lost the image.
		pullFails := slices.ContainsFunc(m.Status.NotReady, func(g hubapi.ClusterGroup) bool { return g.Reason == v1beta1.ReasonImagePullFailed })
		InParallel(m.Wants, func(w *imageplan.Want) {
			if !w.IsMet() || pullFails && f.IsLost(ctx, w) {
				w.Recorded = f.Step(ctx, w, others, Patient)
			}
		})
		deliveries := m.Deliveries(works)
		kube.InParallel(deliveries, func(d *hubplan.Delivery) { d.Err = f.deliver(ctx, d) })
		f.report(ctx, m.Stored, m.Report(deliveries, time.Now()))
	})
	return nil
}

func whyIdle(current *values.Values) (reason, message string) {
	switch {
	case current.Role != values.RoleHub:
		return hubapi.ReasonNotAHub, "the setting role is " + current.Role + ", and has to be Hub"
	case current.Lack() != "":
		return hubapi.ReasonOCMMissing, current.Lack()
	case current.IsUnmanaged():
		return v1beta1.ReasonUnmanaged, "the clusters keep what they have while the setting managementState is Unmanaged"
	}
	return "", ""
}

func (f *Forge) deliver(ctx context.Context, d *hubplan.Delivery) error {
	var request *rest.Request
	switch {
	case d.Delete:
		err := f.api().Delete().AbsPath(ocm.WorksPath(d.Stored.Namespace), d.Stored.Name).Do(ctx).Error()
		f.Failed(err, "delete a ManifestWork", d.Stored.Namespace+"/"+d.Stored.Name)
		return err
	case d.Write == nil:
		return nil
	case d.Stored == nil:
		body, _ := json.Marshal(d.Write)
		request = f.api().Post().AbsPath(ocm.WorksPath(d.Write.Namespace)).SetHeader("Content-Type", "application/json").Body(body)
	default:
		// Its status moves its resourceVersion at any time.
		patch := kube.Patch{}.Test("/metadata/uid", d.Stored.UID).Test("/metadata/generation", d.Stored.Generation).
			Set("/metadata/ownerReferences", d.Write.OwnerReferences).Set("/spec", d.Write.Spec)
		request = f.api().Patch(types.JSONPatchType).AbsPath(ocm.WorksPath(d.Write.Namespace), d.Write.Name).Body(patch.JSON())
	}
	return request.Do(ctx).Error()
}

func (f *Forge) report(ctx context.Context, s *hubplan.Stored, status *hubapi.ManagedClusterModuleStatus) {
	if mapping.Hash(status) != mapping.Hash(&s.Status) {
		patch := kube.Patch{}.Test("/metadata/uid", s.UID).Set("/status", status)
		f.Failed(f.api().Patch(types.JSONPatchType).AbsPath(hubapi.Path, s.Name, "status").Body(patch.JSON()).Do(ctx).Error(), "write the status", s.Name)
	}
}

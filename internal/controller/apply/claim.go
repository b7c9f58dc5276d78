package apply

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	hubplan "github.com/kernelmodules/kernel-modules/internal/decide/hub"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// Claim keeps a spoke's list of kernels, and removes it from a cluster that is a spoke no longer.
func (w *Writer) Claim(ctx context.Context, nodes []*nodeplan.Node, isSpoke bool) error {
	api, claim := w.core.Discovery().RESTClient(), &ocm.ClusterClaim{}
	err := kube.Decode(api.Get().AbsPath(ocm.ClusterClaimsPath, hubapi.KernelsClaim).Do(ctx), claim)
	absent := apierrors.IsNotFound(err)
	value, leftOut := hubplan.Claim(nodes)
	switch {
	case err != nil && !absent:
		return err
	case !isSpoke && claim.Labels["module"] == settings.ModuleName:
		return api.Delete().AbsPath(ocm.ClusterClaimsPath, claim.Name).Do(ctx).Error()
	case !isSpoke, value == "", value == claim.Spec.Value: // an empty snapshot takes nothing away
		return nil
	case len(leftOut) > 0:
		w.log.Warn("the ClusterClaim has no room for these kernels, so the hub sends nothing for them", "kernels", leftOut)
	}

	request := api.Put().AbsPath(ocm.ClusterClaimsPath, hubapi.KernelsClaim)
	if absent {
		request = api.Post().AbsPath(ocm.ClusterClaimsPath)
	}
	claim.APIVersion, claim.Kind, claim.Name, claim.Spec.Value = "cluster.open-cluster-management.io/v1alpha1", "ClusterClaim", hubapi.KernelsClaim, value
	metav1.SetMetaDataLabel(&claim.ObjectMeta, "module", settings.ModuleName)
	body, _ := json.Marshal(claim)
	return request.SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}

package hub

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	hubplan "github.com/kernelmodules/kernel-modules/internal/decide/hub"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/kube/kubeclient"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// PublishKernels keeps a spoke's ClusterClaim in line with its nodes' kernels.
func PublishKernels(ctx context.Context, client *apiclient.Client, all []*nodeplan.Node) error {
	claim := &ocm.ClusterClaim{}
	err := client.Get(ctx, claimPath, claim)
	if kube.IgnoreNotFound(err) != nil {
		return err
	}
	request := client.Raw().Put().AbsPath(claimPath)
	if apierrors.IsNotFound(err) {
		request = client.Raw().Post().AbsPath(ocm.ClusterClaimsPath)
	}

	value, leftOut := hubplan.Claim(all)
	if value == "" || value == claim.Spec.Value { // an empty snapshot must not take the kernels away
		return nil
	}
	if len(leftOut) > 0 {
		client.Log.Warn("these kernels do not fit in the ClusterClaim, so the hub sends nothing for them",
			"kernels", leftOut)
	}
	claim.APIVersion, claim.Kind = "cluster.open-cluster-management.io/v1alpha1", "ClusterClaim"
	claim.Name = hubapi.KernelsClaim
	claim.Spec.Value = value
	metav1.SetMetaDataLabel(&claim.ObjectMeta, ownerLabel, settings.ModuleName)
	return kubeclient.SendJSON(ctx, request, claim)
}

const (
	claimPath = ocm.ClusterClaimsPath + "/" + hubapi.KernelsClaim
	// ownerLabel tells this module's claim from one that KMM has made.
	ownerLabel = "module"
)

// WithdrawKernels deletes the ClusterClaim of a cluster that is no longer a spoke, if the hooks have made it.
func WithdrawKernels(ctx context.Context, client *apiclient.Client) error {
	var claim ocm.ClusterClaim
	if err := client.Get(ctx, claimPath, &claim); err != nil || claim.Labels[ownerLabel] != settings.ModuleName {
		return kube.IgnoreNotFound(err)
	}
	return client.Delete(ctx, claimPath)
}

package hub

import (
	"context"
	"errors"
	"slices"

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

// ownerLabel tells this module's claims from one that KMM has made.
const ownerLabel = "module"

// PublishKernels keeps a spoke's ClusterClaims in line with its nodes' kernels and distributions.
func PublishKernels(ctx context.Context, client *apiclient.Client, all []*nodeplan.Node) error {
	// The hub must not see a new kernel before it can tell that kernel's distribution.
	rebooted := hubplan.AfterReboot(all)
	distributions := hubplan.DistributionsClaim(slices.Concat(all, rebooted))
	if _, err := publish(ctx, client, hubapi.DistributionsClaim, distributions); err != nil {
		return err
	}
	value, leftOut := hubplan.Claim(all)
	changed, err := publish(ctx, client, hubapi.KernelsClaim, value)
	if changed && len(leftOut) > 0 {
		client.Log.Warn("these kernels do not fit in the ClusterClaim, so the hub sends nothing for them",
			"kernels", leftOut)
	}
	// A kernel that a node has booted leaves the claim below only when the one above has it.
	if err != nil || len(all) == 0 {
		return err
	}
	if len(rebooted) == 0 {
		return withdraw(ctx, client, hubapi.NewerKernelsClaim)
	}
	value, _ = hubplan.Claim(rebooted)
	_, err = publish(ctx, client, hubapi.NewerKernelsClaim, value)
	return err
}

func publish(ctx context.Context, client *apiclient.Client, name, value string) (changed bool, err error) {
	if value == "" {
		return false, nil // An empty snapshot must not take the kernels away.
	}
	claim := &ocm.ClusterClaim{}
	err = client.Get(ctx, claimPath(name), claim)
	if kube.IgnoreNotFound(err) != nil || value == claim.Spec.Value {
		return false, err
	}
	request := client.Raw().Put().AbsPath(claimPath(name))
	if apierrors.IsNotFound(err) {
		request = client.Raw().Post().AbsPath(ocm.ClusterClaimsPath)
	}
	claim.APIVersion, claim.Kind = "cluster.open-cluster-management.io/v1alpha1", "ClusterClaim"
	claim.Name, claim.Spec.Value = name, value
	metav1.SetMetaDataLabel(&claim.ObjectMeta, ownerLabel, settings.ModuleName)
	return true, kubeclient.SendJSON(ctx, request, claim)
}

func claimPath(name string) string {
	return ocm.ClusterClaimsPath + "/" + name
}

// WithdrawKernels deletes the ClusterClaims of a cluster that is no longer a spoke, if the hooks have made them.
func WithdrawKernels(ctx context.Context, client *apiclient.Client) error {
	var errs error
	for _, name := range []string{hubapi.KernelsClaim, hubapi.NewerKernelsClaim, hubapi.DistributionsClaim} {
		errs = errors.Join(errs, withdraw(ctx, client, name))
	}
	return errs
}

func withdraw(ctx context.Context, client *apiclient.Client, name string) error {
	var claim ocm.ClusterClaim
	if err := client.Get(ctx, claimPath(name), &claim); err != nil || claim.Labels[ownerLabel] != settings.ModuleName {
		return kube.IgnoreNotFound(err)
	}
	return client.Delete(ctx, claimPath(name))
}

package lifecycle

import (
	"context"
	"errors"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/controller/modules"
	"github.com/kernelmodules/kernel-modules/internal/controller/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// Release runs when the module is disabled. It removes the finalizers, labels and cordons that nothing
// would keep true any longer. The NodeModulesConfigs stay. So the kernels stay as they are,
// and if the module is enabled again, it finds what is loaded.
//
// Unlike other writes, these return their errors, because there is no next run unless the hook fails.
func Release(ctx context.Context, client *apiclient.Client) error {
	all, err := client.ListModules(ctx)
	if kube.IgnoreNotFound(err) != nil {
		return err
	}
	err = kube.TryInParallel(all, func(m *accept.Module) error {
		return kube.IgnoreNotFound(releaseModule(ctx, client, m))
	})
	err = errors.Join(err, nodes.ReportPoliciesUnknown(ctx, client, v1beta1.ReasonDisabled,
		"kernel-modules is disabled; the nodes keep the policy's files, and nothing checks them"))
	return errors.Join(err, nodes.Unlabel(ctx, client), modules.UnlabelNamespaces(ctx, client))
}

func releaseModule(ctx context.Context, client *apiclient.Client, m *accept.Module) error {
	if err := client.RemoveFinalizer(ctx, &m.ObjectMeta); err != nil {
		return err
	}
	const message = "kernel-modules is disabled; the nodes keep what they have until they reboot"
	status := nodeplan.UnknownStatus(m.Status, v1beta1.ReasonDisabled, message)
	return client.PatchModule(ctx, m.Ref(), kube.Patch{}.Set("/status", status), "status")
}

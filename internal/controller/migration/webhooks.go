package migration

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/kube/kubeclient"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/kmm"
)

const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// RemoveDeadWebhooks removes KMM's admission and conversion webhooks if their Service has no ready endpoint.
// Such a webhook would block every write of its kinds.
func RemoveDeadWebhooks(ctx context.Context, client *kubeclient.Client) error {
	configurations := client.Core.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	list, err := configurations.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var errs []error
	for _, configuration := range kube.Pointers(list.Items) {
		if hasOnlyDeadKMMWebhooks(ctx, client, configuration) {
			err := configurations.Delete(ctx, configuration.Name, metav1.DeleteOptions{})
			errs = append(errs, kube.IgnoreNotFound(err))
		}
	}
	for _, resource := range []string{kube.Modules, kube.NodeModulesConfigs, "preflightvalidations"} {
		crd := crdsPath + "/" + resource + "." + v1beta1.GroupVersion.Group
		errs = append(errs, kube.IgnoreNotFound(removeDeadConversion(ctx, client, crd)))
	}
	return errors.Join(errs...)
}

func hasOnlyDeadKMMWebhooks(
	ctx context.Context, client *kubeclient.Client, configuration *admissionv1.ValidatingWebhookConfiguration,
) bool {
	for _, hook := range kube.Pointers(configuration.Webhooks) {
		service := hook.ClientConfig.Service
		if !kmm.IsWebhook(hook) || service == nil || !isDead(ctx, client, service.Namespace, service.Name) {
			return false
		}
	}
	return len(configuration.Webhooks) > 0
}

func removeDeadConversion(ctx context.Context, client *kubeclient.Client, crdPath string) error {
	var crd struct {
		Spec struct {
			Conversion struct {
				Webhook struct {
					ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
				} `json:"webhook"`
			} `json:"conversion"`
		} `json:"spec"`
	}
	if err := client.Get(ctx, crdPath, &crd); err != nil {
		return err
	}
	service := crd.Spec.Conversion.Webhook.ClientConfig.Service
	if service == nil || !isDead(ctx, client, service.Namespace, service.Name) {
		return nil
	}
	return client.Patch(ctx, crdPath, kube.Patch{}.Remove("/spec/conversion"))
}

// isDead reports whether a Service has no ready endpoint. If its endpoints cannot be read, it returns false.
func isDead(ctx context.Context, client *kubeclient.Client, namespace, service string) bool {
	options := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service}
	list, err := client.Core.DiscoveryV1().EndpointSlices(namespace).List(ctx, options)
	if err != nil {
		return false
	}
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				return false
			}
		}
	}
	return true
}

package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/kmm"
)

const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// Rival returns the name of KMM's controller if it is running, and else "".
func (c Cluster) Rival(ctx context.Context) (string, error) {
	deployments, err := c.Core.AppsV1().Deployments("").List(ctx, metav1.ListOptions{LabelSelector: kmm.ControlPlaneLabel})
	if err != nil {
		return "", err
	}
	return kmm.RunningController(deployments.Items), nil
}

// RemoveDeadWebhooks removes KMM's admission and conversion webhooks that nothing serves. They would block every write of their kinds.
func (c Cluster) RemoveDeadWebhooks(ctx context.Context) error {
	client := c.Core.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	configurations, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range configurations.Items {
		configuration := &configurations.Items[i]
		dead := len(configuration.Webhooks) > 0
		for _, webhook := range configuration.Webhooks {
			service := webhook.ClientConfig.Service
			dead = dead && kmm.IsWebhook(&webhook) && service != nil && c.isDead(ctx, service.Namespace, service.Name)
		}
		if dead {
			err = errors.Join(err, ignoreNotFound(client.Delete(ctx, configuration.Name, metav1.DeleteOptions{})))
		}
	}
	for _, resource := range []string{kube.Modules, kube.NodeModulesConfigs, "preflightvalidations"} {
		err = errors.Join(err, ignoreNotFound(c.removeDeadConversion(ctx, resource+"."+v1beta1.GroupVersion.Group)))
	}
	return err
}

func (c Cluster) removeDeadConversion(ctx context.Context, name string) error {
	var crd struct {
		Spec struct {
			Conversion struct {
				Webhook struct {
					ClientConfig struct {
						Service *struct{ Namespace, Name string } `json:"service"`
					} `json:"clientConfig"`
				} `json:"webhook"`
			} `json:"conversion"`
		} `json:"spec"`
	}
	if err := c.get(ctx, crdsPath+"/"+name, &crd); err != nil {
		return err
	}
	if service := crd.Spec.Conversion.Webhook.ClientConfig.Service; service == nil || !c.isDead(ctx, service.Namespace, service.Name) {
		return nil
	}
	return c.patch(ctx, crdsPath+"/"+name, kube.Patch{}.Remove("/spec/conversion"))
}

// isDead is false if that cannot be known.
func (c Cluster) isDead(ctx context.Context, namespace, service string) bool {
	endpoints, err := c.Core.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service})
	return err == nil && !slices.ContainsFunc(endpoints.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	})
}

// FreePods takes KMM's finalizers off the pods that a selector picks, and deletes KMM's workers, which would go on trying.
func (c Cluster) FreePods(ctx context.Context, namespace, selector string) error {
	pods, err := c.Core.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(16)
	for i := range pods.Items {
		pod := &pods.Items[i]
		var patch kube.Patch
		for i, finalizer := range slices.Backward(pod.Finalizers) {
			if path := kube.Index("/metadata/finalizers", i); slices.Contains(kmm.PodFinalizers, finalizer) {
				patch = patch.Test(path, finalizer).Remove(path)
			}
		}
		group.Go(func() (err error) {
			client := c.Core.CoreV1().Pods(pod.Namespace)
			if patch != nil {
				_, err = client.Patch(ctx, pod.Name, types.JSONPatchType, patch.JSON(), metav1.PatchOptions{})
			}
			if err == nil && kmm.IsWorker(pod) && pod.DeletionTimestamp == nil {
				err = client.Delete(ctx, pod.Name, metav1.DeleteOptions{})
			}
			return ignoreNotFound(err)
		})
	}
	return group.Wait()
}

// RemoveOldLabels removes the node labels that only KMM kept. One that a DaemonSet
// of KMM's still selects on stays: without it, a plugin would stop, and a v1 loader would unload its module.
func (c Cluster) RemoveOldLabels(ctx context.Context) error {
	sets, err := c.Core.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{LabelSelector: v1beta1.ModuleNameLabel})
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for i := range sets.Items {
		for key := range sets.Items[i].Spec.Template.Spec.NodeSelector {
			needed[key] = needed[key] || kmm.IsLoader(&sets.Items[i]) || kmm.IsPlugin(&sets.Items[i])
		}
	}
	nodes, err := c.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(16)
	for i := range nodes.Items {
		var patch kube.Patch
		for key := range nodes.Items[i].Labels {
			if kmm.IsOldLabel(key) && !needed[key] {
				patch = patch.Remove(kube.Key("/metadata/labels", key))
			}
		}
		if patch != nil {
			group.Go(func() error { return ignoreNotFound(c.patch(ctx, "/api/v1/nodes/"+nodes.Items[i].Name, patch)) })
		}
	}
	return group.Wait()
}

func (c Cluster) get(ctx context.Context, path string, into any) error {
	data, err := c.Core.Discovery().RESTClient().Get().AbsPath(path).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (c Cluster) patch(ctx context.Context, path string, patch kube.Patch) error {
	return c.Core.Discovery().RESTClient().Patch(types.JSONPatchType).AbsPath(path).Body(patch.JSON()).Do(ctx).Error()
}

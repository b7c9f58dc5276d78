// Package migration takes a cluster over from KMM: it finds KMM's controller, and removes what KMM has left behind.
// thirdparty/kmm says how KMM's objects are recognised. The worker takes over the modules that KMM has loaded.
package migration

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/kube/kubeclient"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/kmm"
)

// RunningController returns "namespace/name" of KMM's controller. It returns "" if none is running.
func RunningController(ctx context.Context, client *kubeclient.Client) (string, error) {
	options := metav1.ListOptions{LabelSelector: kmm.ControlPlaneLabel}
	deployments, err := client.Core.AppsV1().Deployments("").List(ctx, options)
	if err != nil {
		return "", err
	}
	return kmm.RunningController(deployments.Items), nil
}

// Plugins returns the plugin DaemonSets that KMM made, by "namespace/name" of their Module.
func Plugins(ctx context.Context, client *kubeclient.Client) (map[string][]*appsv1.DaemonSet, error) {
	options := metav1.ListOptions{
		LabelSelector:   v1beta1.ModuleNameLabel + ",!" + plugin.ManagerLabel,
		ResourceVersion: "0",
	}
	sets, err := client.Core.AppsV1().DaemonSets("").List(ctx, options)
	if err != nil {
		return nil, err
	}
	plugins := map[string][]*appsv1.DaemonSet{}
	for _, set := range kube.Pointers(sets.Items) {
		if kmm.IsPlugin(set) {
			module := v1beta1.ModuleRef{Namespace: set.Namespace, Name: set.Labels[v1beta1.ModuleNameLabel]}.String()
			plugins[module] = append(plugins[module], set)
		}
	}
	return plugins, nil
}

// DeletePlugin deletes one of those DaemonSets, and removes the finalizers that would keep its pods.
func DeletePlugin(ctx context.Context, client *kubeclient.Client, set *appsv1.DaemonSet) error {
	if err := client.Core.AppsV1().DaemonSets(set.Namespace).Delete(ctx, set.Name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	pods := labels.Set{v1beta1.ModuleNameLabel: set.Labels[v1beta1.ModuleNameLabel]}
	return cleanUpPods(ctx, client, set.Namespace, pods.String())
}

// CleanUpPods removes KMM's finalizers from all pods, and deletes KMM's worker pods, which would keep retrying.
func CleanUpPods(ctx context.Context, client *kubeclient.Client) error {
	return cleanUpPods(ctx, client, metav1.NamespaceAll, v1beta1.ModuleNameLabel)
}

func cleanUpPods(ctx context.Context, client *kubeclient.Client, namespace, selector string) error {
	pods, err := client.Core.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	return kube.TryInParallel(kube.Pointers(pods.Items), func(pod *corev1.Pod) error {
		return kube.IgnoreNotFound(cleanUpPod(ctx, client, pod))
	})
}

func cleanUpPod(ctx context.Context, client *kubeclient.Client, pod *corev1.Pod) error {
	pods := client.Core.CoreV1().Pods(pod.Namespace)
	var patch kube.Patch
	for i, finalizer := range slices.Backward(pod.Finalizers) {
		if slices.Contains(kmm.PodFinalizers, finalizer) {
			path := kube.Index("/metadata/finalizers", i)
			patch = patch.Test(path, finalizer).Remove(path)
		}
	}
	if patch != nil {
		if _, err := pods.Patch(ctx, pod.Name, types.JSONPatchType, patch.JSON(), metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	if kmm.IsWorker(pod) && pod.DeletionTimestamp == nil {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{})
	}
	return nil
}

// RemoveOldLabels removes the node labels that only KMM maintains. If one of KMM's DaemonSets still selects on a label,
// the label stays. Without it a plugin would stop, and a loader of KMM 1 would unload its module.
func RemoveOldLabels(ctx context.Context, client *kubeclient.Client) error {
	inUse, err := labelsInUse(ctx, client)
	if err != nil {
		return err
	}
	nodes, err := client.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return err
	}
	return kube.TryInParallel(kube.Pointers(nodes.Items), func(node *corev1.Node) error {
		var patch kube.Patch
		for key := range node.Labels {
			if kmm.IsOldLabel(key) && !inUse[key] {
				patch = patch.Remove(kube.Key("/metadata/labels", key))
			}
		}
		if patch == nil {
			return nil
		}
		return kube.IgnoreNotFound(client.Patch(ctx, "/api/v1/nodes/"+node.Name, patch))
	})
}

// labelsInUse returns the node labels that KMM's DaemonSets select on.
func labelsInUse(ctx context.Context, client *kubeclient.Client) (map[string]bool, error) {
	options := metav1.ListOptions{LabelSelector: v1beta1.ModuleNameLabel}
	sets, err := client.Core.AppsV1().DaemonSets("").List(ctx, options)
	if err != nil {
		return nil, err
	}
	inUse := map[string]bool{}
	for _, set := range kube.Pointers(sets.Items) {
		if kmm.IsLoader(set) || kmm.IsPlugin(set) {
			for key := range set.Spec.Template.Spec.NodeSelector {
				inUse[key] = true
			}
		}
	}
	return inUse, nil
}

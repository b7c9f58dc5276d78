package apply

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/plan"
	"github.com/kernelmodules/kernel-modules/internal/snapshot"
)

// settle carries out one node's plan. What takes something away, and what has met
// a newer object, is planned again from live objects.
func (r *fleetRun) settle(ctx context.Context, np *plan.NodePlan) error {
	if !np.Disrupts() {
		// A failed test in a patch comes back as Invalid.
		if err := r.write(ctx, np); !isStale(err) && !apierrors.IsInvalid(err) {
			return err
		}
	}
	node, err := r.core.CoreV1().Nodes().Get(ctx, np.Node.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	config, err := r.kmm.Configs.Get(ctx, node.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		config = nil
	} else if err != nil {
		return err
	}
	pods, err := r.pluginPods(ctx, np.Node)
	if err != nil {
		return err
	}
	return r.write(ctx, r.replan(plan.NodeFrom(node).WithPods(pods), config))
}

func (r *fleetRun) pluginPods(ctx context.Context, node *plan.Node) ([]*corev1.Pod, error) {
	if len(node.Pods) == 0 && !r.planner.HasPlugins() {
		return nil, nil
	}
	// The API server's cache has an index by node. etcd would be read whole.
	list, err := r.core.CoreV1().Pods("").List(ctx, metav1.ListOptions{
		LabelSelector: metav1.FormatLabelSelector(snapshot.PluginPods.LabelSelector), FieldSelector: "spec.nodeName=" + node.Name, ResourceVersion: "0",
	})
	if err != nil {
		return nil, err
	}
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return pods, nil
}

// write takes a label away before it lets the worker unload. A missing config
// comes first instead, because the labels are then the only trace of what the node has.
func (r *fleetRun) write(ctx context.Context, np *plan.NodePlan) error {
	if np.Config == nil && np.ChangesConfig() {
		if _, err := r.kmm.Configs.Create(ctx, np.NewConfig(), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if np.ChangesNode() {
		node, err := r.core.CoreV1().Nodes().Patch(ctx, np.Node.Name, types.JSONPatchType, nodePatch(np).JSON(), metav1.PatchOptions{})
		if err != nil {
			return err
		}
		np.Node.Labels, np.Node.Annotations = node.Labels, node.Annotations
		defer r.recordEvents(ctx, np)
	}
	if np.Config == nil || !np.ChangesConfig() {
		return nil
	}
	patch := kube.Guarded(np.Config.ResourceVersion).
		Set("/metadata/ownerReferences", []metav1.OwnerReference{np.Owner()}).
		Set("/spec", np.Spec)
	_, err := r.kmm.Configs.Patch(ctx, np.Node.Name, types.JSONPatchType, patch.JSON(), metav1.PatchOptions{})
	return err
}

// nodePatch tests the boot and each key that it changes. A resourceVersion
// cannot serve here: every heartbeat moves it, so it is not in the snapshot.
func nodePatch(np *plan.NodePlan) kube.Patch {
	patch := kube.Patch{}.Test("/metadata/uid", np.Node.UID).Test("/status/nodeInfo/bootID", np.Node.BootID)
	for _, i := range np.LiftTaints {
		path := kube.Index("/spec/taints", i)
		patch = patch.Test(path+"/key", np.Node.Taints[i].Key).Remove(path)
	}
	patch = withChanges(patch, "/metadata/labels", np.Node.Labels, np.LabelChanges())
	return withChanges(patch, "/metadata/annotations", np.Node.Annotations, np.AnnotationChanges())
}

func withChanges(patch kube.Patch, path string, current map[string]string, changes []plan.Change) kube.Patch {
	if current == nil && len(changes) > 0 {
		patch = patch.Test(path, nil).Set(path, struct{}{})
	}
	for _, change := range changes {
		key := kube.Key(path, change.Key)
		if patch = patch.Test(key, change.From); change.To == nil {
			patch = patch.Remove(key)
		} else {
			patch = patch.Set(key, change.To)
		}
	}
	return patch
}

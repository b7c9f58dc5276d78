package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/plan"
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
	return r.write(ctx, r.replan(plan.NodeFrom(node), config))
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

package sim

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// podNode returns the node that a pod is bound to, or that its DaemonSet made it for.
func podNode(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

func (f *Fleet) podsOn(node string) []*corev1.Pod {
	objects, _ := f.pods.GetIndexer().ByIndex(byNode, node)
	pods := make([]*corev1.Pod, 0, len(objects))
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok {
			pods = append(pods, pod)
		}
	}
	return pods
}

// workerPod returns the worker pod that runs on a node, or nil.
func (f *Fleet) workerPod(node string) *corev1.Pod {
	for _, pod := range f.podsOn(node) {
		if pod.Namespace == v1beta1.Namespace && pod.Labels["app"] == "worker" && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
			return pod
		}
	}
	return nil
}

// syncPods stands in for the scheduler and the kubelet. On a node that is gone it only lets pods go.
func (f *Fleet) syncPods(ctx context.Context, node string, nodeExists bool) error {
	var errs error
	for _, pod := range f.podsOn(node) {
		client := f.core.CoreV1().Pods(pod.Namespace)
		var err error
		switch {
		// An API server that dies in the middle of a delete leaves the pod there with no grace period.
		case pod.DeletionTimestamp != nil && (ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 || len(pod.Finalizers) == 0):
			err = client.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
		case pod.DeletionTimestamp != nil, !nodeExists:
		case pod.Spec.NodeName == "":
			err = client.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: node}}, metav1.CreateOptions{})
		case len(pod.Status.ContainerStatuses) == 0:
			_, err = client.UpdateStatus(ctx, Started(pod), metav1.UpdateOptions{})
		}
		if !apierrors.IsNotFound(err) {
			errs = errors.Join(errs, err)
		}
	}
	return errs
}

// Unpullable is the digest that stands for "missing" where an image is named by digest alone.
var Unpullable = "sha256:" + strings.Repeat("0", 64)

// Started returns a pod with the status that a kubelet would give it.
func Started(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	now := metav1.Now()
	pullable := !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return strings.Contains(c.Image, "missing") || strings.HasSuffix(c.Image, Unpullable)
	})
	ready := corev1.ConditionTrue
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	if !pullable {
		pod.Status.Phase, ready = corev1.PodPending, corev1.ConditionFalse
	}
	for _, container := range pod.Spec.Containers {
		state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
		if !pullable {
			state = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "Back-off pulling image " + container.Image}}
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: pullable, State: state})
	}
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: ready, LastTransitionTime: now})
	return pod
}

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
	if pod.Spec.NodeName != "" || pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	required := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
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
		isWorker := pod.Namespace == v1beta1.Namespace && pod.Labels["app"] == "worker"
		if isWorker && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
			return pod
		}
	}
	return nil
}

// syncPods does the work of the scheduler and the kubelet for the pods of one node.
func (f *Fleet) syncPods(ctx context.Context, node string, nodeExists bool) error {
	var errs error
	for _, pod := range f.podsOn(node) {
		if err := f.syncPod(ctx, pod, node, nodeExists); !apierrors.IsNotFound(err) {
			errs = errors.Join(errs, err)
		}
	}
	return errs
}

// syncPod moves a pod one step further. If the node no longer exists, it only completes the pod's deletion.
func (f *Fleet) syncPod(ctx context.Context, pod *corev1.Pod, node string, nodeExists bool) error {
	client := f.core.CoreV1().Pods(pod.Namespace)
	switch {
	case awaitsFinalDelete(pod):
		return client.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: ptr.To[int64](0),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case pod.DeletionTimestamp != nil, !nodeExists:
		return nil
	case pod.Spec.NodeName == "":
		binding := &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node},
		}
		return client.Bind(ctx, binding, metav1.CreateOptions{})
	case len(pod.Status.ContainerStatuses) == 0:
		_, err := client.UpdateStatus(ctx, Started(pod), metav1.UpdateOptions{})
		return err
	}
	return nil
}

// awaitsFinalDelete reports whether a terminating pod needs the delete request that a kubelet would send.
// If an API server stops in the middle of that request, the pod remains without a grace period, and needs it again.
func awaitsFinalDelete(pod *corev1.Pod) bool {
	hasGracePeriod := ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
	return pod.DeletionTimestamp != nil && (hasGracePeriod || len(pod.Finalizers) == 0)
}

// Unpullable is a digest that cannot be pulled. It is for images whose name cannot contain the word "missing".
var Unpullable = "sha256:" + strings.Repeat("0", 64)

// Started returns a pod with the status that a kubelet would give it.
func Started(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	now := metav1.Now()
	pullable := !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), isUnpullable)
	ready := corev1.ConditionTrue
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	if !pullable {
		pod.Status.Phase, ready = corev1.PodPending, corev1.ConditionFalse
	}
	for _, container := range pod.Spec.Containers {
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: pullable}
		if pullable {
			status.State.Running = &corev1.ContainerStateRunning{StartedAt: now}
		} else {
			message := "Back-off pulling image " + container.Image
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: message}
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
	}
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: ready, LastTransitionTime: now}
	pod.Status.Conditions = append(pod.Status.Conditions, condition)
	return pod
}

func isUnpullable(container corev1.Container) bool {
	return strings.Contains(container.Image, "missing") || strings.HasSuffix(container.Image, Unpullable)
}

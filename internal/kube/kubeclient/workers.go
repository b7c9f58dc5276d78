package kubeclient

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// NodesWithWorker returns the names of the nodes that have a ready worker's pod.
func (c *Client) NodesWithWorker(ctx context.Context) (map[string]bool, error) {
	options := metav1.ListOptions{LabelSelector: "app=worker", ResourceVersion: "0"}
	pods, err := c.Core.CoreV1().Pods(v1beta1.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	nodes := map[string]bool{}
	for i := range pods.Items {
		if pod := &pods.Items[i]; slices.ContainsFunc(pod.Status.Conditions, isReady) {
			nodes[pod.Spec.NodeName] = true
		}
	}
	return nodes, nil
}

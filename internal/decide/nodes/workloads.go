package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// This file says which of a node's pods a turn waits for.

// NeedsWorkloads reports whether planning a node with this config takes all of its pods. config may be nil.
func NeedsWorkloads(config *v1beta1.NodeModulesConfig) bool {
	return config != nil && slices.ContainsFunc(config.Spec.Modules, func(entry v1beta1.NodeModuleSpec) bool {
		return entry.Step() == v1beta1.StepDraining || entry.Step() == v1beta1.StepStopping
	})
}

func (p *placement) podsToDrain(drain *v1beta1.Drain) []*corev1.Pod {
	selector := labels.Everything()
	if drain.PodSelector != nil {
		var err error
		if selector, err = metav1.LabelSelectorAsSelector(drain.PodSelector); err != nil {
			return nil // validation keeps it from getting here
		}
	}
	return p.workloads(func(pod *corev1.Pod) bool {
		_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
		spared := static || isDaemon(pod) || pod.Namespace == v1beta1.Namespace || pod.Namespace == p.planner.OwnNamespace
		return !spared && selector.Matches(labels.Set(pod.Labels))
	})
}

// podsOnLabel returns the pods that go because the ready label does. Only a DaemonSet takes a running pod off a node.
func (p *placement) podsOnLabel() []*corev1.Pod {
	return p.workloads(func(pod *corev1.Pod) bool {
		return (isDaemon(pod) || pod.DeletionTimestamp != nil) && selectsOn(pod, p.module.gates)
	})
}

func (p *placement) workloads(match func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(p.Node.Workloads), func(pod *corev1.Pod) bool { return hasEnded(pod) || !match(pod) })
}

func (p *placement) evict(pods []*corev1.Pod) {
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && !slices.Contains(p.Evict, pod) {
			p.Evict = append(p.Evict, pod)
		}
	}
}

func isDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// selectsOn does not see a DaemonSet's node affinity: its controller replaces that with the node's name.
// But such a pod is terminating by the time that it matters.
func selectsOn(pod *corev1.Pod, keys map[string]bool) bool {
	for key := range pod.Spec.NodeSelector {
		if keys[key] {
			return true
		}
	}
	return isDaemon(pod) && pod.DeletionTimestamp != nil
}

func podNames(pods []*corev1.Pod) string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Namespace + "/" + pod.Name
	}
	slices.Sort(names)
	return statusmsg.JoinFirst(names, 3, ", ")
}

package nodes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
)

// Pod is what the planner needs of a plugin's pod.
type Pod struct {
	Module v1beta1.ModuleRef
	Role   string
	// Template is its plugin.TemplateLabel.
	Template string
	// Ready is false for a pod that is terminating.
	Ready bool
	// Waiting is the kubelet's reason for a container that does not run, or "".
	Waiting      string
	NodeSelector map[string]string
}

// WithPods gives the node the plugins' pods that have not ended.
func (n *Node) WithPods(pods []*corev1.Pod) *Node {
	for _, pod := range pods {
		if role := pod.Labels[v1beta1.RoleLabel]; hasEnded(pod) || role != v1beta1.RoleDevicePlugin && role != v1beta1.RoleDRA {
			continue
		}
		reduced := Pod{
			Module: v1beta1.ModuleRef{Namespace: pod.Namespace, Name: pod.Labels[v1beta1.ModuleNameLabel]},
			Role:   pod.Labels[v1beta1.RoleLabel], Template: pod.Labels[plugin.TemplateLabel], NodeSelector: pod.Spec.NodeSelector,
			Ready: pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			}),
		}
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if waiting := container.State.Waiting; waiting != nil {
				reduced.Waiting = cmp.Or(reduced.Waiting, waiting.Reason)
			}
		}
		n.Pods = append(n.Pods, reduced)
	}
	return n
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// HasPlugins reports whether any Module has a plugin.
func (p *Planner) HasPlugins() bool {
	return slices.ContainsFunc(p.modules, func(m *module) bool { return m.role != "" })
}

// ownPod returns a pod of the Module on the node, a ready one if there is one, or nil.
func (p *placement) ownPod() *Pod {
	var found *Pod
	for i := range p.Node.Pods {
		if pod := &p.Node.Pods[i]; pod.Module == p.module.ref && (found == nil || pod.Ready) {
			found = pod
		}
	}
	return found
}

// blockingPod returns a pod that is on the node because the module is, or nil.
func (p *placement) blockingPod() *Pod {
	for i := range p.Node.Pods {
		for label := range p.Node.Pods[i].NodeSelector {
			if p.module.gates[label] {
				return &p.Node.Pods[i]
			}
		}
	}
	return nil
}

// wantsPlugin reports whether a plugin of the Module should run on the node now.
func (p *placement) wantsPlugin() bool {
	if p.module.Spec == nil {
		return p.action == keep
	}
	return p.module.role != "" && p.matching && (p.module.resolver == nil || p.earned(p.module.readyLabel))
}

func (p *placement) labelPlugin() {
	if pod := p.ownPod(); pod != nil && pod.Ready && p.wantsPlugin() && (p.module.Spec == nil || pod.Role == p.module.role) {
		p.labels[p.module.ref.PluginReadyLabel(pod.Role)] = ""
	}
}

func (p *placement) isPluginAvailable() bool {
	label := p.module.ref.PluginReadyLabel(p.module.role)
	return p.earned(label) && p.hasLabel(label, "")
}

func (p *placement) isPluginOutdated() bool {
	pod := p.ownPod()
	return p.module.role != "" && pod != nil && pod.Template != p.module.template
}

// promisedLabels returns the ready labels that the node will have once all is well.
func (p *placement) promisedLabels() map[string]string {
	labels := map[string]string{}
	if p.entry != nil && p.action != unload {
		labels = p.readyLabels(p.entry.Version)
	} else if p.module.resolver != nil {
		labels = p.readyLabels(p.module.Spec.ModuleLoader.Container.Version)
	}
	if p.module.role != "" {
		labels[p.module.ref.PluginReadyLabel(p.module.role)] = ""
	}
	return labels
}

// pluginLingers leaves out a node that is down: its pods never end, and hold nothing that a Module could release.
func (p *placement) pluginLingers() bool {
	return !p.wantsPlugin() && (p.ownPod() != nil && !p.Node.Down ||
		p.hasLabel(p.module.ref.PluginReadyLabel(v1beta1.RoleDevicePlugin), "") || p.hasLabel(p.module.ref.PluginReadyLabel(v1beta1.RoleDRA), ""))
}

func (p *placement) whyNoPlugin() cause {
	pod := p.ownPod()
	switch {
	case pod != nil && p.pluginLingers():
		return p.waitingFor(pod)
	case p.module.role == "" || !p.wantsPlugin() || p.isPluginAvailable() && !p.isPluginOutdated():
		return cause{}
	case p.Node.Down:
		return cause{v1beta1.ReasonNodeNotReady, "the node is not ready, and nor is its " + p.module.role + " pod"}
	case p.isPluginAvailable() && p.module.rollout.Paused:
		return paused
	case p.isPluginAvailable():
		return cause{v1beta1.ReasonPluginOutdated, "the " + p.module.role + " pod is of an earlier spec, and waits for its DaemonSet to replace it"}
	case pod == nil:
		return cause{v1beta1.ReasonPluginNotReady, "the node has no " + p.module.role + " pod; " + p.whyNoPod()}
	}
	return cause{v1beta1.ReasonPluginNotReady, "the " + p.module.role + " pod is waiting: " + cmp.Or(pod.Waiting, "not ready")}
}

func (p *placement) waitingFor(pod *Pod) cause {
	message := "the " + pod.Role + " pod of Module " + pod.Module.String() + " has not gone yet"
	if p.Node.Down {
		return cause{v1beta1.ReasonNodeNotReady, "the node is not ready, and " + message}
	}
	return cause{v1beta1.ReasonWaitingForPlugin, message}
}

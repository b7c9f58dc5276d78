// Package nodes decides, from Modules, Nodes and the workers' reports, what
// each node should load, which labels it has, and what each Module's status says.
// It does no I/O and reads no clock.
package nodes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Module is a Module with its last accepted spec.
type Module struct {
	metav1.ObjectMeta
	// Spec is nil if no spec was accepted, or if its revision cannot be read.
	Spec   *v1beta1.ModuleSpec
	Status v1beta1.ModuleStatus
	// Revision is the number of Spec's revision, or 0 if that is not known yet.
	Revision int64
	// History returns the other revisions, the newest first. It is called only if a node is behind, and may be nil.
	History func() []Revision
}

// Revision is a spec that was once accepted.
type Revision struct {
	Name   string              `json:"name"`
	Number int64               `json:"revision"`
	Spec   *v1beta1.ModuleSpec `json:"spec"`
}

// Ref returns the Module's namespace and name.
func (m *Module) Ref() v1beta1.ModuleRef {
	return v1beta1.ModuleRef{Namespace: m.Namespace, Name: m.Name}
}

// Node is what the planner needs of a Node.
type Node struct {
	Name         string
	UID          types.UID
	Labels       map[string]string
	Annotations  map[string]string
	Taints       []corev1.Taint
	Kernel       string
	BootID       string
	Architecture string
	// Down is true if the Node's Ready condition is false or unknown.
	Down bool
	// Pods are the plugins' pods on the node.
	Pods []Pod

	// The rest is known only of a Node that was read live.
	ResourceVersion string
	Cordoned        bool
	// Workloads are all pods on the node. They are read only while a turn waits for some.
	Workloads []*corev1.Pod
}

// NodeFrom reduces a Node.
func NodeFrom(node *corev1.Node) *Node {
	return &Node{
		Name:            node.Name,
		UID:             node.UID,
		ResourceVersion: node.ResourceVersion,
		Cordoned:        node.Spec.Unschedulable,
		Labels:          node.Labels,
		Annotations:     node.Annotations,
		Taints:          node.Spec.Taints,
		Kernel:          node.Status.NodeInfo.KernelVersion,
		BootID:          node.Status.NodeInfo.BootID,
		Architecture:    cmp.Or(node.Status.NodeInfo.Architecture, node.Labels[corev1.LabelArchStable]),
		Down: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
		}),
	}
}

// report is a worker's report, less whatever a reboot has made untrue.
type report struct {
	v1beta1.NodeModulesConfigStatus
	// thisBoot is true if the worker has reported in the node's latest boot.
	thisBoot bool
	// current is true if it has also seen the latest spec.
	current bool
}

func reportOf(node *Node, config *v1beta1.NodeModulesConfig) report {
	if config == nil {
		return report{}
	}
	status := &config.Status
	isOutdated := func(m v1beta1.NodeModuleStatus) bool {
		return m.BootID != node.BootID || m.Config.KernelVersion != v1beta1.KernelVersion(node.Kernel)
	}
	var r report
	if r.Modules = status.Modules; slices.ContainsFunc(r.Modules, isOutdated) {
		r.Modules = slices.DeleteFunc(slices.Clone(r.Modules), isOutdated)
	}
	if status.ObservedGeneration > 0 && status.BootID == node.BootID {
		r.thisBoot, r.current, r.Pending = true, status.ObservedGeneration >= config.Generation, status.Pending
	}
	return r
}

// pendingFor returns anything that the worker has to say about a Module.
func (r *report) pendingFor(ref v1beta1.ModuleRef) *v1beta1.PendingModule {
	if i := slices.IndexFunc(r.Pending, func(p v1beta1.PendingModule) bool { return p.ModuleRef == ref }); i >= 0 {
		return &r.Pending[i]
	}
	return nil
}

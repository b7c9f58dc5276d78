package nodes

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/distribution"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// Module is a Module with its last accepted spec.
type Module struct {
	metav1.ObjectMeta
	// Spec is nil if no spec was accepted, or if its revision cannot be read.
	Spec   *v1beta1.ModuleSpec
	Status v1beta1.ModuleStatus
	// Revision is the number of Spec's revision, or 0 if that is not known yet.
	Revision int64
	// History returns the other revisions, the newest first. It may be nil.
	// It is called only if a node does not have the latest spec.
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
	Name        string
	UID         types.UID
	Labels      map[string]string
	Annotations map[string]string
	Taints      []corev1.Taint
	Kernel      string
	BootID      string
	mapping.Platform
	// Down is true if the Node's Ready condition is false or unknown.
	Down bool
	// Unreachable is true if that condition is unknown. If it is false instead, the kubelet and the worker may be
	// running, and the node may lack nothing but its driver.
	Unreachable bool
	// TakenOutBy names the other program that is draining or rebooting the node, or is "".
	TakenOutBy string
	// Pods are the plugins' pods on the node.
	Pods []Pod
	// LacksWorker is true if the node is known to have no ready worker's pod. Only some callers find that out.
	LacksWorker bool
	// NewerKernels is set only by WithNewerKernels. The planner reads them from the worker's report.
	NewerKernels []string

	// The other fields are set only if the Node was read from the API server, and not from a snapshot.
	ResourceVersion string
	Cordoned        bool
	// Workloads are all pods on the node. They are read only while an update waits for pods to end.
	Workloads []*corev1.Pod
	// Claims are the ResourceClaims that are reserved on the node. They are read together with Workloads.
	Claims []Claim
	// DisruptionBudgets are those of the whole cluster. They are read together with Workloads.
	DisruptionBudgets []*policyv1.PodDisruptionBudget
	// HasWorkloads is true if those three have been read.
	HasWorkloads bool
	workloadsErr error
}

// Maintenance is an annotation with which another program marks a node that it has taken out of service.
type Maintenance struct {
	Annotation, Program string
}

// Maintenances lists those annotations. A cordon alone does not count, because an administrator's may last for weeks.
var Maintenances = []Maintenance{
	{"update.node.deckhouse.io/draining", "node-manager"},
	{"update.node.deckhouse.io/drained", "node-manager"},
	{"update.node.deckhouse.io/disruption-approved", "node-manager"},
	{"weave.works/kured-reboot-in-progress", "kured"},
}

func takenOutBy(node *corev1.Node) string {
	for _, m := range Maintenances {
		if _, found := node.Annotations[m.Annotation]; found {
			return m.Program
		}
	}
	return ""
}

// NodeFrom returns the parts of a Node that the planner needs.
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
		Platform:        PlatformOf(node),
		TakenOutBy:      takenOutBy(node),
		Down: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
		}),
		Unreachable: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
		}),
	}
}

// WithNewerKernels returns copies of the nodes, each with the newer kernels that its worker has reported.
func WithNewerKernels(nodes []*Node, configs []*v1beta1.NodeModulesConfig) []*Node {
	newer := map[string][]string{}
	for _, config := range configs {
		newer[config.Name] = config.Status.NextBoot.NewerKernels
	}
	copies := make([]*Node, len(nodes))
	for i, node := range nodes {
		copies[i] = new(*node)
		copies[i].NewerKernels = newer[node.Name]
	}
	return copies
}

// PlatformOf returns a Node's architecture and distribution.
func PlatformOf(node *corev1.Node) mapping.Platform {
	info := &node.Status.NodeInfo
	return mapping.Platform{
		Architecture: cmp.Or(info.Architecture, node.Labels[corev1.LabelArchStable]),
		Distribution: distribution.Of(info.OSImage),
	}
}

// CommonestDistribution returns the distribution that most of the nodes have, or "" if none reports one.
func CommonestDistribution(nodes []*Node) string {
	counts, commonest := map[string]int{}, ""
	for _, node := range nodes {
		if name := node.Distribution; name != "" && node.Labels[corev1.LabelOSStable] != "windows" {
			counts[name]++
			if cmp.Or(counts[name]-counts[commonest], strings.Compare(commonest, name)) > 0 {
				commonest = name
			}
		}
	}
	return commonest
}

// bootHash identifies the node's current boot in an annotation.
func (n *Node) bootHash() string {
	sum := sha256.Sum256([]byte(n.BootID + " " + n.Kernel))
	return fmt.Sprintf("%x", sum[:4])
}

// report is the status that a worker has written, without the parts that are from an earlier boot.
type report struct {
	v1beta1.NodeModulesConfigStatus
	// thisBoot is true if the worker has reported in the node's latest boot.
	thisBoot bool
	// current is true if the worker has also seen the latest spec of its NodeModulesConfig.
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
	r.Modules = status.Modules
	if slices.ContainsFunc(r.Modules, isOutdated) {
		r.Modules = slices.DeleteFunc(slices.Clone(r.Modules), isOutdated)
	}
	if status.ObservedGeneration > 0 && status.BootID == node.BootID {
		r.thisBoot = true
		r.current = status.ObservedGeneration >= config.Generation
		r.Pending, r.NextBoot, r.Policies = status.Pending, status.NextBoot, status.Policies
	}
	return r
}

// pendingFor returns the first problem or unfinished work that the worker reports for a Module, or nil.
func (r *report) pendingFor(ref v1beta1.ModuleRef) *v1beta1.PendingModule {
	if i := slices.IndexFunc(r.Pending, func(p v1beta1.PendingModule) bool { return p.ModuleRef == ref }); i >= 0 {
		return &r.Pending[i]
	}
	return nil
}

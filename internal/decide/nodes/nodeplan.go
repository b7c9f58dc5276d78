package nodes

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// NodePlan is what should be true of one node.
type NodePlan struct {
	Node *Node
	// NMC is the node's NodeModulesConfig as it was read, or nil.
	NMC *v1beta1.NodeModulesConfig
	// Spec is what the spec of the NodeModulesConfig should be. It may share memory with NMC.
	Spec v1beta1.NodeModulesConfigSpec
	// Logins are the registry logins that the NodeModulesConfig should hold.
	Logins Logins
	// Labels and Annotations are those that the hooks should keep on the Node.
	Labels, Annotations map[string]string
	// LiftTaints are the indexes of the Node's startup taints to remove, the highest first.
	LiftTaints []int
	// Cordoned is what the Node's spec.unschedulable should be.
	Cordoned bool
	// Evict lists the pods to evict once the Node is cordoned.
	Evict []*corev1.Pod
	// Events are to be recorded once the annotations are written.
	Events []Event

	planner     *Planner
	report      report
	modulePlans map[v1beta1.ModuleRef]*modulePlan
}

// Node plans one node. config is nil if the node has no NodeModulesConfig.
func (p *Planner) Node(node *Node, config *v1beta1.NodeModulesConfig) *NodePlan {
	np := &NodePlan{
		Node:        node,
		NMC:         config,
		Labels:      map[string]string{},
		Annotations: map[string]string{},
		planner:     p,
		report:      reportOf(node, config),
		modulePlans: make(map[v1beta1.ModuleRef]*modulePlan, len(p.modules)),
	}
	np.Spec.Policies = np.planPolicies()
	for _, m := range p.modules {
		np.planModule(m)
	}
	np.planNextBoot()
	for _, m := range p.modules {
		plan := np.modulePlans[m.ref]
		if plan.entry != nil {
			np.Spec.Modules = slices.Grow(np.Spec.Modules, len(p.modules)-len(np.Spec.Modules))
			np.Spec.Modules = append(np.Spec.Modules, plan.completeEntry())
		}
		if plan.awaitsReport() {
			np.Spec.Keep = append(np.Spec.Keep, m.ref)
		} else if plan.staysSuspended() {
			np.Spec.Suspended = append(np.Spec.Suspended, m.ref)
		}
		if plan.unloading != nil {
			np.Spec.Unloading = append(np.Spec.Unloading, v1beta1.Unloading{ModuleRef: m.ref, Turn: *plan.unloading})
		}
		maps.Copy(np.Labels, plan.labels)
	}
	np.planLogins()
	np.shareStoredSpec()
	np.labelRebootSafety()
	np.announce()
	np.annotateUpdates()
	np.annotateRebootRequest()
	np.liftStartupTaints()
	return np
}

// shareStoredSpec drops the plan's copy of the spec if it equals the stored one.
// That saves memory, because a hook run holds the plans of all nodes at once.
func (np *NodePlan) shareStoredSpec() {
	if np.NMC == nil || !reflect.DeepEqual(&np.Spec, &np.NMC.Spec) {
		return
	}
	np.Spec = np.NMC.Spec
	for _, plan := range np.modulePlans {
		plan.entry = plan.stored
	}
}

// Owner returns the reference that ties a NodeModulesConfig to its Node.
func (np *NodePlan) Owner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: np.Node.Name, UID: np.Node.UID}
}

// NewNMC returns the NodeModulesConfig to create for a node that has none.
func (np *NodePlan) NewNMC() *v1beta1.NodeModulesConfig {
	config := &v1beta1.NodeModulesConfig{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1beta1.GroupVersion.String(), Kind: v1beta1.KindNodeModulesConfig},
		ObjectMeta: metav1.ObjectMeta{Name: np.Node.Name},
		Spec:       np.Spec,
	}
	if np.Node.UID != "" {
		config.OwnerReferences = []metav1.OwnerReference{np.Owner()}
	}
	return config
}

// ChangesNMC reports whether the NodeModulesConfig must be written.
func (np *NodePlan) ChangesNMC() bool {
	if np.NMC == nil {
		// If the Node has a ready label, its worker has loaded something. It unloads that only when it gets a spec.
		return len(np.Spec.Modules)+len(np.Spec.Policies) > 0 || np.removesLabel() || np.any((*modulePlan).hasLostEntry)
	}
	isNode := func(owner metav1.OwnerReference) bool { return owner.UID == np.Node.UID }
	if !slices.ContainsFunc(np.NMC.OwnerReferences, isNode) || np.ChangesLogins() {
		return true
	}
	// The first comparison is much faster, and is nearly always enough.
	return !reflect.DeepEqual(&np.Spec, &np.NMC.Spec) && !equality.Semantic.DeepEqual(np.Spec, np.NMC.Spec)
}

// Disrupts reports whether the plan takes something away from the node, or is part of an update.
// The hook makes such a plan again from live objects before it carries it out.
func (np *NodePlan) Disrupts() bool {
	if np.removesLabel() || len(np.LiftTaints) > 0 || np.IsUpdating() || NeedsWorkloads(np.NMC) {
		return true
	}
	if np.NMC == nil {
		return false
	}
	changes := func(stored v1beta1.NodeModuleSpec) bool {
		planned := np.Spec.Find(stored.ModuleRef)
		return planned == nil || !loadsSame(&planned.Config, &stored.Config) || stored.UnselectedSince != nil
	}
	return !slices.Equal(np.NMC.Spec.Keep, np.Spec.Keep) || slices.ContainsFunc(np.NMC.Spec.Modules, changes)
}

// StartsUnload reports whether the plan lets the worker take a module out of the kernel, in a swap or for good.
func (np *NodePlan) StartsUnload() bool {
	return np.any(func(p *modulePlan) bool {
		return p.stored.Step() == v1beta1.StepStopping && (p.unloading != nil || p.entry.Step() == v1beta1.StepSwapping)
	})
}

// WithdrawsLoad reports whether the plan takes back a config that the worker has been told to load, and has not loaded.
func (np *NodePlan) WithdrawsLoad() bool {
	return np.any(func(p *modulePlan) bool {
		isLoading := p.stored != nil && !p.stored.StageOnly && p.loaded == nil && !p.changedKernel()
		return isLoading && p.entry != nil && !loadsSame(&p.entry.Config, &p.stored.Config)
	})
}

// any reports whether the plan of at least one Module meets a condition.
func (np *NodePlan) any(condition func(*modulePlan) bool) bool {
	for _, p := range np.modulePlans {
		if condition(p) {
			return true
		}
	}
	return false
}

package nodes

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// Options change how a Planner plans.
type Options struct {
	// TrustLabels takes a node's ready labels as true, for planning without the workers' reports.
	TrustLabels bool

	// Frozen plans no change to any entry, and says in the status what would change.
	Frozen bool

	// OwnNamespace is where the hooks run. A drain spares it: on a cordoned node, nothing might be left to end the drain.
	OwnNamespace string
}

// Planner plans nodes for one set of Modules. It is not safe for concurrent use, but for the Status of different Modules.
type Planner struct {
	Options

	now     time.Time
	modules []*module // the oldest first
}

// module is a Module with what is worked out once for all nodes.
type module struct {
	*Module
	ref        v1beta1.ModuleRef
	readyLabel string
	pullSecret string
	resolver   *mapping.Resolver
	// role is that of its plugin, or "".
	role string
	// template is the plugin.TemplateLabel of its plugin's latest pods.
	template string
	// rollout has its defaults.
	rollout *v1beta1.Rollout
	// retry stands for its retry annotation.
	retry string
	// halt is the recorded one, if it holds for the latest spec and retry.
	halt *v1beta1.Halt
	// tickets are those of its places, by node.
	tickets map[string]string
	// older is its History, once that has been needed.
	older []olderRevision
	// dependants are the Modules that select on one of its ready labels.
	dependants []*module
	// gates are its ready labels and its dependants'. A pod that selects on one must go before it is unloaded.
	gates map[string]bool
	// The selector, split into the ready labels of known Modules and the rest.
	dependencies []dependency
	selector     map[string]v1beta1.LabelValue
}

// dependency is a selector's demand for a ready label of another Module.
type dependency struct {
	on           *module
	label, value string
}

// New returns a Planner for these Modules at this time.
func New(modules []*Module, now time.Time) *Planner {
	p := &Planner{now: now}
	owners := map[string]*module{}
	for _, m := range slices.SortedFunc(slices.Values(modules), func(a, b *Module) int { return ByAge(&a.ObjectMeta, &b.ObjectMeta) }) {
		prepared := prepare(m)
		for _, label := range prepared.ref.ReadyLabels() {
			owners[label] = prepared
		}
		p.modules = append(p.modules, prepared)
	}
	for _, m := range p.modules {
		m.splitSelector(owners)
	}
	for label, m := range owners {
		m.addGate(label)
	}
	return p
}

func prepare(given *Module) *module {
	ref := given.Ref()
	m := &module{Module: given, ref: ref, readyLabel: ref.ReadyLabel(), pullSecret: credentials.Key(ref), gates: map[string]bool{}}
	m.prepareRollout()
	if m.Spec == nil {
		return m
	}
	if set := plugin.DaemonSet(ref, m.Spec); set != nil {
		m.role, m.template = set.Labels[v1beta1.RoleLabel], set.Spec.Template.Labels[plugin.TemplateLabel]
	}
	if m.Spec.ModuleLoader != nil {
		m.resolver = mapping.NewResolver(ref, m.Spec)
	}
	return m
}

func (m *module) addGate(label string) {
	if !m.gates[label] {
		m.gates[label] = true
		for _, d := range m.dependencies {
			d.on.addGate(label)
		}
	}
}

// mayLoad reports whether the Module has a loader, or may have had one.
func (m *module) mayLoad() bool {
	return m.resolver != nil || m.Spec == nil
}

// ByAge orders Modules from the oldest to the newest.
func ByAge(a, b *metav1.ObjectMeta) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

func (m *module) unloadPolicy() v1beta1.UnloadPolicy {
	if m.resolver == nil {
		return ""
	}
	return m.Spec.ModuleLoader.Container.UnloadPolicy
}

func (m *module) splitSelector(owners map[string]*module) {
	if m.Spec == nil {
		return
	}
	m.selector = map[string]v1beta1.LabelValue{}
	for _, label := range slices.Sorted(maps.Keys(m.Spec.Selector)) {
		if owner := owners[label]; owner != nil {
			m.dependencies = append(m.dependencies, dependency{on: owner, label: label, value: string(m.Spec.Selector[label])})
			owner.dependants = append(owner.dependants, m)
		} else {
			m.selector[label] = m.Spec.Selector[label]
		}
	}
}

// NodePlan is what should be true of one node.
type NodePlan struct {
	Node *Node
	// Config is the node's NodeModulesConfig as it was seen, or nil.
	Config *v1beta1.NodeModulesConfig
	// Spec is what its spec should be. It may share memory with Config.
	Spec v1beta1.NodeModulesConfigSpec
	// Labels and Annotations are all of ours that the Node should have.
	Labels, Annotations map[string]string
	// LiftTaints are the indexes of the Node's startup taints that have done their job, the last first.
	LiftTaints []int
	// Cordoned is what the Node's spec.unschedulable should be.
	Cordoned bool
	// Evict lists the pods to evict once the Node is cordoned.
	Evict []*corev1.Pod
	// Events are due once the annotations are written.
	Events []Event

	planner    *Planner
	report     report
	placements map[v1beta1.ModuleRef]*placement
}

// Node plans one node. config is nil if the node has no NodeModulesConfig.
func (p *Planner) Node(node *Node, config *v1beta1.NodeModulesConfig) *NodePlan {
	np := &NodePlan{
		Node: node, Config: config, Labels: map[string]string{}, Annotations: map[string]string{},
		planner: p, report: reportOf(node, config), placements: make(map[v1beta1.ModuleRef]*placement, len(p.modules)),
	}
	for _, m := range p.modules {
		placed := np.place(m)
		if placed.entry != nil {
			np.Spec.Modules = slices.Grow(np.Spec.Modules, len(p.modules)-len(np.Spec.Modules))
			np.Spec.Modules = append(np.Spec.Modules, *placed.entry)
		}
		if placed.awaitsReport() {
			np.Spec.Keep = append(np.Spec.Keep, m.ref)
		}
		maps.Copy(np.Labels, placed.labels)
	}
	np.shareStoredSpec()
	np.announce()
	np.markTurns()
	np.liftStartupTaints()
	return np
}

// shareStoredSpec lets go of the plan's own copy of a spec that stands. A run holds the plans of all nodes at once.
func (np *NodePlan) shareStoredSpec() {
	if np.Config == nil || !reflect.DeepEqual(&np.Spec, &np.Config.Spec) {
		return
	}
	np.Spec = np.Config.Spec
	for _, placed := range np.placements {
		placed.entry = placed.old
	}
}

// Owner returns the reference that ties a NodeModulesConfig to its Node.
func (np *NodePlan) Owner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: np.Node.Name, UID: np.Node.UID}
}

// NewConfig returns the NodeModulesConfig to create for a node that has none.
func (np *NodePlan) NewConfig() *v1beta1.NodeModulesConfig {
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

// ChangesConfig reports whether the NodeModulesConfig must be written.
func (np *NodePlan) ChangesConfig() bool {
	if np.Config == nil {
		// A ready label without a config means that the worker holds something, and needs a spec to let go of it.
		return len(np.Spec.Modules) > 0 || np.removesLabel()
	}
	owned := slices.ContainsFunc(np.Config.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == np.Node.UID })
	// The first comparison is much the quicker, and nearly always enough.
	return !owned || !reflect.DeepEqual(&np.Spec, &np.Config.Spec) && !equality.Semantic.DeepEqual(np.Spec, np.Config.Spec)
}

// Disrupts reports whether carrying out the plan takes something away from the node, or is part of a turn.
// Such a plan is made again from live objects before it is carried out.
func (np *NodePlan) Disrupts() bool {
	return np.removesLabel() || len(np.LiftTaints) > 0 || np.involvesTurn() || np.Config != nil && slices.ContainsFunc(np.Config.Spec.Modules, func(old v1beta1.NodeModuleSpec) bool {
		planned := np.Spec.Find(old.ModuleRef)
		return planned == nil || !same(&planned.Config, &old.Config)
	})
}

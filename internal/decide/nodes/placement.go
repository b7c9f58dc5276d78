package nodes

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// placement is one Module on one node.
type placement struct {
	*NodePlan
	module *module
	// old is the entry in the stored spec, and loaded is the worker's report for this boot. Either may be nil.
	old    *v1beta1.NodeModuleSpec
	loaded *v1beta1.NodeModuleStatus
	// resolved is the latest spec for this node's kernel. The policy fills it in.
	resolved v1beta1.ModuleConfig

	verdict
	// entry is the planned entry, or nil.
	entry *v1beta1.NodeModuleSpec
	// labels are the Module's ready labels that the node has earned.
	labels map[string]string
	// stopping is true while an unload waits for plugins to leave the node.
	stopping bool
	// swappable is true if the entry's replacement is staged, and needs a turn.
	swappable bool
	// waitsFor says which pods the turn waits for.
	waitsFor string
}

// place decides about a Module once, and its dependencies before it.
func (np *NodePlan) place(m *module) *placement {
	if p := np.placements[m.ref]; p != nil {
		return p
	}
	p := &placement{NodePlan: np, module: m, loaded: np.report.Find(m.ref)}
	if np.Config != nil {
		p.old = np.Config.Spec.Find(m.ref)
	}
	// Cycles are refused before they get here. Should one slip through, it meets the stored entry.
	p.entry = p.old
	np.placements[m.ref] = p

	p.verdict = p.decide()
	switch p.action {
	case unload:
		p.entry = p.lastEntry()
	case keep:
		p.entry = p.keptEntry()
	case load:
		p.entry = p.latestEntry()
	}
	p.takeTurn()
	if np.planner.Frozen && (p.stopping || !equality.Semantic.DeepEqual(p.entry, p.old)) {
		p.action, p.entry, p.stopping, p.swappable = keep, p.old, false, false
		p.reason, p.message = v1beta1.ReasonUnmanaged, "the node is not changed while the setting managementState is Unmanaged"
	}
	if p.labels = map[string]string{}; p.earnsLabel() {
		p.labels = p.readyLabels(p.loadedVersion())
	}
	p.labelPlugin()
	return p
}

// loadedVersion prefers the entry's: a new version of the same binary needs no word from the worker.
func (p *placement) loadedVersion() string {
	if p.entry != nil && p.entry.Version != p.loaded.Version && same(&p.loaded.Config, &p.entry.Config) {
		return p.entry.Version
	}
	return p.loaded.Version
}

// lastEntry returns nil for a module that is to go, unless something has to happen before it may.
func (p *placement) lastEntry() *v1beta1.NodeModuleSpec {
	if p.loaded == nil || p.loaded.Config.UnloadPolicy == v1beta1.UnloadNever {
		return nil
	}
	// The policy has to reach the worker before the removal does.
	if p.module.unloadPolicy() == v1beta1.UnloadNever {
		return p.keptEntry()
	}
	if p.stopping = p.old != nil && p.blockingPod() != nil; p.stopping {
		return new(*p.old)
	}
	return nil
}

func (p *placement) earned(label string) bool {
	_, ok := p.labels[label]
	return ok
}

// isPresent reports whether the node has had the module, so that a load would not be its first.
func (p *placement) isPresent() bool {
	return p.old != nil || p.loaded != nil || p.isLabelled() || p.ownPod() != nil
}

func (p *placement) isLabelled() bool {
	_, labelled := p.Node.Labels[p.module.readyLabel]
	return labelled
}

func (p *placement) hasLabel(key, value string) bool {
	have, ok := p.Node.Labels[key]
	return ok && have == value
}

func (p *placement) readyLabels(version string) map[string]string {
	labels := map[string]string{p.module.readyLabel: ""}
	if version != "" {
		labels[p.module.ref.VersionReadyLabel()] = version
	}
	return labels
}

// keptEntry returns the stored entry, made anew from its own revision if the node has changed its kernel.
// If the entry was lost with its NodeModulesConfig, the worker's report gives it back.
func (p *placement) keptEntry() *v1beta1.NodeModuleSpec {
	var entry v1beta1.NodeModuleSpec
	switch {
	case p.old != nil && !p.changedKernel():
		entry = *p.old
	case p.loaded != nil:
		entry = v1beta1.NodeModuleSpec{ModuleItem: p.loaded.ModuleItem, Config: p.loaded.Config, PullSecret: p.module.pullSecret, DependsOn: p.dependsOn()}
	default:
		config := p.olderConfig()
		if config == nil {
			return nil
		}
		entry = *p.old
		entry.Config, entry.Next, entry.Held = *config, nil, ""
	}
	if p.module.resolver != nil {
		entry.Config.UnloadPolicy = p.module.unloadPolicy()
	}
	return &entry
}

func (p *placement) changedKernel() bool {
	return p.old != nil && p.Node.Kernel != "" && p.old.Config.KernelVersion != v1beta1.KernelVersion(p.Node.Kernel)
}

// awaitsReport reports whether the node is to keep what it has, and nobody knows yet what that is.
func (p *placement) awaitsReport() bool {
	if p.action != keep || p.entry != nil || p.planner.TrustLabels {
		return false
	}
	neverReported := p.Config == nil || p.Config.Status.ObservedGeneration == 0
	return neverReported || slices.Contains(p.Config.Spec.Keep, p.module.ref) && p.report.pendingFor(p.module.ref) != nil
}

func (p *placement) dependsOn() []v1beta1.ModuleRef {
	var refs []v1beta1.ModuleRef
	for _, d := range p.module.dependencies {
		if d.on.mayLoad() && !slices.Contains(refs, d.on.ref) {
			refs = append(refs, d.on.ref)
		}
	}
	return refs
}

// earnsLabel reports whether the module is in the kernel and is meant to stay there.
func (p *placement) earnsLabel() bool {
	if p.action == unload || p.entry == nil || p.loaded == nil || p.isOutOfService() {
		return false
	}
	for _, d := range p.module.dependencies {
		if !p.place(d.on).earned(d.label) {
			return false
		}
	}
	if p.reported(&p.entry.Config) == v1beta1.ReasonUnloading {
		return false
	}
	// Until the worker has seen that the module is wanted again, it may be unloading it.
	return p.isLabelled() || p.report.current && p.old != nil
}

// reported returns the reason that the worker gives for a config in this boot, or "".
func (p *placement) reported(config *v1beta1.ModuleConfig) string {
	if pending := p.pending(config); pending != nil {
		return pending.Reason
	}
	return ""
}

// pending spares most nodes the fingerprint.
func (p *placement) pending(config *v1beta1.ModuleConfig) *v1beta1.PendingModule {
	if len(p.report.Pending) == 0 {
		return nil
	}
	return p.report.FindPending(p.module.ref, config.Fingerprint())
}

func same(a, b *v1beta1.ModuleConfig) bool {
	return a.LoadsSame(b)
}

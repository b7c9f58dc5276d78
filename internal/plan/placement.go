package plan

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
	// stopping is true while an unload or a swap waits for plugins to leave the node.
	stopping bool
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
	if np.planner.Frozen && (p.stopping || !equality.Semantic.DeepEqual(p.entry, p.old)) {
		p.action, p.entry, p.stopping = keep, p.old, false
		p.reason, p.message = v1beta1.ReasonUnmanaged, "the node is not changed while the setting managementState is Unmanaged"
	}
	if p.labels = map[string]string{}; p.earnsLabel() {
		version := p.loaded.Version
		if p.loaded.Config.Fingerprint() == p.entry.Config.Fingerprint() {
			version = p.entry.Version
		}
		p.labels = p.readyLabels(version)
	}
	p.labelPlugin()
	return p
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
		return p.old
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

// keptEntry returns the stored entry, unless it is for a kernel that the node has left.
// If the entry was lost with its NodeModulesConfig, the worker's report gives it back.
func (p *placement) keptEntry() *v1beta1.NodeModuleSpec {
	var entry v1beta1.NodeModuleSpec
	switch {
	case p.old != nil && (p.Node.Kernel == "" || p.old.Config.KernelVersion == v1beta1.KernelVersion(p.Node.Kernel)):
		entry = *p.old
	case p.loaded != nil:
		entry = v1beta1.NodeModuleSpec{ModuleItem: p.loaded.ModuleItem, Config: p.loaded.Config, PullSecret: p.module.pullSecret, DependsOn: p.dependsOn()}
	default:
		return nil
	}
	if p.module.resolver != nil {
		entry.Config.UnloadPolicy = p.module.unloadPolicy()
	}
	return &entry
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

// latestEntry returns the entry for the latest spec. Where that would replace a
// loaded module, the entry only asks the worker to stage it, until the worker has.
func (p *placement) latestEntry() *v1beta1.NodeModuleSpec {
	spec := p.module.Spec
	entry := &v1beta1.NodeModuleSpec{
		ModuleItem: v1beta1.ModuleItem{
			ModuleRef:          p.module.ref,
			ServiceAccountName: spec.ModuleLoader.ServiceAccountName,
			Tolerations:        spec.AllTolerations(),
			Version:            spec.ModuleLoader.Container.Version,
		},
		Config:    p.resolved,
		DependsOn: p.dependsOn(),
	}
	if secret := spec.ImageRepoSecret; secret != nil && secret.Name != "" {
		entry.ImageRepoSecret = secret
	}
	if p.resolved.ContainerImage != "" {
		entry.PullSecret = p.module.pullSecret
	}
	if p.mustWait() {
		entry.Next = &p.resolved
		if p.old != nil {
			entry.Config, entry.Version = p.old.Config, p.old.Version
		} else {
			entry.Config, entry.Version = p.loaded.Config, p.loaded.Version
		}
		entry.Config.UnloadPolicy = p.resolved.UnloadPolicy
	}
	return entry
}

// mustWait reports whether a replacement has yet to be staged, or plugins have yet to leave.
func (p *placement) mustWait() bool {
	if p.loaded == nil && !p.isReloading() {
		return false
	}
	latest := p.resolved.Fingerprint()
	if p.loaded != nil && latest == p.loaded.Config.Fingerprint() || p.old != nil && latest == p.old.Config.Fingerprint() {
		return false
	}
	pending := p.report.FindPending(p.module.ref, latest)
	if pending == nil || pending.Reason != v1beta1.ReasonStaged {
		return true
	}
	p.stopping = p.loaded != nil && p.resolved.UnloadPolicy != v1beta1.UnloadNever && p.blockingPod() != nil
	return p.stopping
}

// isReloading reports whether the stored entry has worked on this kernel, and
// is only out of it for a reboot. An edit that cannot be pulled must not cost the node that entry.
func (p *placement) isReloading() bool {
	return p.old != nil && p.keptEntry() != nil && (p.old.Next != nil || p.Config.Status.Find(p.module.ref) != nil)
}

// earnsLabel reports whether the module is in the kernel and is meant to stay there.
func (p *placement) earnsLabel() bool {
	if p.action == unload || p.stopping || p.entry == nil || p.loaded == nil {
		return false
	}
	for _, d := range p.module.dependencies {
		if !p.place(d.on).earned(d.label) {
			return false
		}
	}
	wanted := p.entry.Config.Fingerprint()
	var reason string
	if pending := p.report.FindPending(p.module.ref, wanted); pending != nil {
		reason = pending.Reason
	}
	staysOnOld := reason == v1beta1.ReasonRolledBack || reason == v1beta1.ReasonRebootRequired || p.entry.Config.UnloadPolicy == v1beta1.UnloadNever
	if p.loaded.Config.Fingerprint() != wanted && !staysOnOld {
		return false
	}
	if reason == v1beta1.ReasonUnloading {
		return false
	}
	// Until the worker has seen that the module is wanted again, it may be unloading it.
	return p.isLabelled() || p.report.current && p.old != nil && p.old.Config.Fingerprint() == wanted
}

package nodes

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// modulePlan is the plan for one Module on one node.
type modulePlan struct {
	*NodePlan
	module *module
	// stored is the Module's entry in the node's NodeModulesConfig as it is now, or nil.
	stored *v1beta1.NodeModuleSpec
	// wasPrepared is true if the node has just booted another kernel, and stored is what it had prepared for that.
	wasPrepared bool
	// loaded is what the worker reports to be in the kernel in this boot, or nil.
	loaded *v1beta1.NodeModuleStatus
	// version is the version that the node should have: the Module's, or an older one that its version label names.
	// latest is what that version's newest spec gives for this node's kernel. The rules fill both in.
	version string
	latest  v1beta1.ModuleConfig

	decision
	// entry is the entry that the node should have, or nil.
	entry *v1beta1.NodeModuleSpec
	// unloading is the update that goes on after the entry has been removed, or nil.
	unloading *v1beta1.Turn
	// labels are the Module's ready labels that the node should have.
	labels map[string]string
	// swappable is true if the latest config is staged, and may replace the loaded module in an update.
	swappable bool
	// unproved is the config that the node may not load yet, because no node has survived it. It may be nil.
	unproved *v1beta1.ModuleConfig
	// waitsFor names the pods or claims that the update waits for, or is "".
	waitsFor string
	nextBoot nextBootPlan
}

// planModule returns the plan for a Module, and makes it on the first call.
// The rules call it for the Module's dependencies, so those are planned first.
func (np *NodePlan) planModule(m *module) *modulePlan {
	if p := np.modulePlans[m.ref]; p != nil {
		return p
	}
	p := &modulePlan{NodePlan: np, module: m, loaded: np.report.Find(m.ref), version: m.Spec.Version()}
	if np.NMC != nil {
		p.readStored()
	}
	// Validation refuses a cycle of dependencies. If one gets here anyway, these two lines end the recursion.
	p.entry = p.stored
	np.modulePlans[m.ref] = p

	p.decision = p.decide()
	if p.hasLostEntry() {
		p.keepUntilReported()
		return p
	}
	switch p.action {
	case unload:
		p.entry = p.entryToUnload()
	case keep:
		p.entry = p.entryToKeep()
	case load:
		p.entry = p.entryToLoad()
	}
	p.planUpdate()
	if np.planner.Frozen {
		p.freeze()
	}

	p.labels = map[string]string{}
	if p.deservesReadyLabel() {
		p.labels = p.readyLabels(p.loadedVersion())
	}
	p.labelPlugin()
	return p
}

// hasLostEntry reports whether the node's NodeModulesConfig was deleted while the module was loaded,
// and the worker has not yet reported in the new one.
func (p *modulePlan) hasLostEntry() bool {
	isReported := p.NMC != nil && p.NMC.Status.ObservedGeneration > 0
	if isReported || p.stored != nil || p.loaded != nil || p.planner.Offline {
		return false
	}
	return p.wasLoadedInThisBoot()
}

// keepUntilReported leaves the node as it is, with its labels, because only the worker knows what is loaded.
func (p *modulePlan) keepUntilReported() {
	p.action, p.labels = keep, map[string]string{}
	for _, label := range p.module.ref.ReadyLabels() {
		if value, found := p.Node.Labels[label]; found {
			p.labels[label] = value
		}
	}
}

const whileUnmanaged = "the node is not changed while the setting managementState is Unmanaged"

// freeze takes back any change to the node, and gives that as the reason for the status.
func (p *modulePlan) freeze() {
	if !p.isLeaving() && p.unproved == nil && equality.Semantic.DeepEqual(p.entry, p.stored) {
		return
	}
	p.action, p.entry = keep, p.stored
	p.swappable, p.unproved, p.unloading = false, nil, nil
	p.reason = v1beta1.ReasonUnmanaged
	p.message = whileUnmanaged
}

// deservesReadyLabel reports whether the module is in the kernel, and no update is about to take it out.
func (p *modulePlan) deservesReadyLabel() bool {
	if p.entry == nil || p.loaded == nil || p.isOutOfService() {
		return false
	}
	if p.missingDependency() != nil || p.reportedReason(&p.entry.Config) == v1beta1.ReasonUnloading {
		return false
	}
	// If an entry was removed and has come back, the worker may be unloading the module until it sees that.
	return p.hasReadyLabel() || p.report.current && p.stored != nil
}

func (p *modulePlan) readyLabels(version string) map[string]string {
	labels := map[string]string{p.module.readyLabel: ""}
	if version != "" {
		labels[p.module.ref.VersionReadyLabel()] = version
	}
	return labels
}

// loadedVersion returns the version of the loaded module. If only the version has changed, and the config has not,
// the entry's version counts at once: the worker has nothing to do.
func (p *modulePlan) loadedVersion() string {
	if p.entry != nil && p.entry.Version != p.loaded.Version && loadsSame(&p.loaded.Config, &p.entry.Config) {
		return p.entry.Version
	}
	return p.loaded.Version
}

// deserves reports whether the plan gives the node a label.
func (p *modulePlan) deserves(label string) bool {
	_, ok := p.labels[label]
	return ok
}

// hasReadyLabel reports whether the Node has the Module's ready label now.
func (p *modulePlan) hasReadyLabel() bool {
	_, ok := p.Node.Labels[p.module.readyLabel]
	return ok
}

func (p *modulePlan) hasLabel(key, value string) bool {
	actual, ok := p.Node.Labels[key]
	return ok && actual == value
}

// isAvailable reports whether the Node has the ready label, and keeps it.
func (p *modulePlan) isAvailable() bool {
	return p.deserves(p.module.readyLabel) && p.hasReadyLabel()
}

// hasHadModule reports whether the node has any trace of the Module, so that a load would not be its first.
func (p *modulePlan) hasHadModule() bool {
	return p.stored != nil || p.loaded != nil || p.hasReadyLabel() || p.ownPod() != nil
}

// isSuspended reports whether the node has had the module, and has lost it although it still matches.
func (p *modulePlan) isSuspended() bool {
	return p.NMC != nil && slices.Contains(p.NMC.Spec.Suspended, p.module.ref)
}

func (p *modulePlan) staysSuspended() bool {
	return p.entry == nil && p.matching && p.module.hasLoader() && (p.stored != nil || p.isSuspended())
}

// isOnOlderVersion reports whether the node's version label names another version than the Module's.
func (p *modulePlan) isOnOlderVersion() bool {
	return p.version != p.module.Spec.Version()
}

// runsLatest reports whether the kernel holds the latest config.
func (p *modulePlan) runsLatest() bool {
	return p.loaded != nil && loadsSame(&p.loaded.Config, &p.latest)
}

// isUpdated reports whether the node runs the latest module and the latest plugin.
func (p *modulePlan) isUpdated() bool {
	if !p.matching || p.module.Spec == nil || p.isOnOlderVersion() {
		return false
	}
	if p.module.hasPlugin() && (p.ownPod() == nil || p.isPluginOutdated()) {
		return false
	}
	return !p.module.hasLoader() || p.action == load && p.runsLatest()
}

// isBeingReplaced reports whether the node is changing its module or its plugin, as opposed to getting its first.
func (p *modulePlan) isBeingReplaced() bool {
	if p.matching && p.isPluginOutdated() {
		return true
	}
	return p.entry != nil && p.action != unload && (p.entry.Next != nil || p.entry.Turn != nil)
}

// awaitsReport reports whether the node is to keep what it has, and its worker has not yet said what that is.
func (p *modulePlan) awaitsReport() bool {
	if p.action != keep || p.entry != nil || p.planner.Offline {
		return false
	}
	if p.NMC == nil || p.NMC.Status.ObservedGeneration == 0 {
		return true
	}
	return slices.Contains(p.NMC.Spec.Keep, p.module.ref) && p.report.pendingFor(p.module.ref) != nil
}

func (p *modulePlan) isStaged(config *v1beta1.ModuleConfig) bool {
	return p.reportedReason(config) == v1beta1.ReasonStaged
}

// reportedReason returns the reason why the worker has not loaded a config in this boot, or "".
func (p *modulePlan) reportedReason(config *v1beta1.ModuleConfig) string {
	if pending := p.pending(config); pending != nil {
		return pending.Reason
	}
	return ""
}

func (p *modulePlan) pending(config *v1beta1.ModuleConfig) *v1beta1.PendingModule {
	if len(p.report.Pending) == 0 {
		return nil // most nodes have nothing pending, and the fingerprint is slow to compute
	}
	return p.report.FindPending(p.module.ref, config.Fingerprint())
}

func loadsSame(a, b *v1beta1.ModuleConfig) bool {
	return a.LoadsSame(b)
}

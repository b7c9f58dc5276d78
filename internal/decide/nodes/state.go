package nodes

import (
	"cmp"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file describes the plan of one Module on one node, for the command line.

// WhyUnloaded says why the node should not have a Module's kernel module. It is for a node that is to lose it.
func (np *NodePlan) WhyUnloaded(ref v1beta1.ModuleRef) string {
	return cmp.Or(np.modulePlans[ref].message, "the Module has no moduleLoader")
}

// Obstacle says why a node that a Module selects will not get its latest spec, or returns "".
func (np *NodePlan) Obstacle(ref v1beta1.ModuleRef) string {
	switch p := np.modulePlans[ref]; {
	case p == nil, slices.Contains(imageIsComing, p.reason):
	case p.reason != "":
		return p.reason + ": " + p.message
	case p.isOnOlderVersion():
		why := p.waitingForVersionLabel()
		return why.reason + ": " + why.message
	case p.notice.reason == v1beta1.ReasonUntoleratedTaint:
		return p.notice.reason + ": " + p.notice.message
	}
	return ""
}

// ModuleState is the state of one Module on one node. The command line prints it as JSON.
type ModuleState struct {
	// Matching is false if the Module is not meant for the node.
	Matching bool `json:"matching"`
	// Available means that the node has the ready label. If the Module has no loader, that is the plugin's label.
	Available bool `json:"available"`
	// Updated means that the node runs the latest module and the latest plugin.
	Updated bool `json:"updated"`
	// Reason and Message say why the node is not as the Module asks, or why it does not match.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Loaded is what the kernel holds, and Desired is what it should hold in the end. Either may be nil.
	Loaded  *v1beta1.NodeModuleStatus `json:"loaded,omitempty"`
	Desired *v1beta1.ModuleConfig     `json:"wanted,omitempty"`
	// AtBoot means that a loaded module is replaced only at the node's next boot.
	AtBoot bool `json:"atBoot,omitempty"`
	// NeverUnloaded means that the Module, or one that depends on it, has the unloadPolicy Never.
	NeverUnloaded bool `json:"neverUnloaded,omitempty"`
	// RebootUnsafe says why the module would not come back if the node booted its newest kernel.
	RebootUnsafe string `json:"rebootUnsafe,omitempty"`
	// Dependants are the Modules on the node that are stopped while this one is replaced or unloaded.
	Dependants []v1beta1.ModuleRef `json:"dependants,omitempty"`
}

// StateOf returns the state of one of the Planner's Modules on the node.
func (np *NodePlan) StateOf(ref v1beta1.ModuleRef) ModuleState {
	p := np.modulePlans[ref]
	if p == nil {
		return ModuleState{Message: "the Module is gone"}
	}
	why := cmp.Or(p.cause(), p.notice, p.loadAtBootNotice())
	state := ModuleState{
		Matching:  p.matching,
		Available: p.isAvailable() || !p.module.mayHaveLoader() && p.isPluginAvailable(),
		Updated:   p.isUpdated(),
		Reason:    why.reason,
		Message:   cmp.Or(why.message, p.message),
		Loaded:    p.loaded,
		AtBoot:    p.whyOnlyAtBoot() != "",

		RebootUnsafe: p.whyRebootIsUnsafe().message,
	}
	for _, m := range p.withDependants()[1:] {
		state.Dependants = append(state.Dependants, m.ref)
	}
	state.NeverUnloaded = slices.ContainsFunc(p.withDependants(), func(m *module) bool {
		loaded := np.report.Find(m.ref)
		isPinned := loaded != nil && loaded.Config.UnloadPolicy == v1beta1.UnloadNever
		return m.unloadPolicy() == v1beta1.UnloadNever || isPinned && !m.hasLoader()
	})
	if p.action == load || slices.Contains(imageIsComing, p.reason) {
		state.Desired = &p.latest
	} else if p.action == keep && p.entry != nil {
		state.Desired = &p.entry.Config
	}
	return state
}

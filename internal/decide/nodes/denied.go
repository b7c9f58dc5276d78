package nodes

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// This file has the rules for a Module that needs a kernel module which a KernelModulePolicy denies.
// The hooks learn a config's dependencies only when a node has loaded it. Before that, the worker refuses the config.

// maxDependencies keeps a Module's status small.
const maxDependencies = 256

// loadIsDenied is one of the rules. The node loses the Module as it would after a deletion, within the budget.
func loadIsDenied(p *modulePlan) *decision {
	if p.loaded == nil || len(p.Spec.Policies) == 0 {
		return nil
	}
	if why := p.whyDenied(append(modprobe.Named(&p.loaded.Config.Modprobe), p.loaded.Dependencies...)); why != "" {
		return because(unload, v1beta1.ReasonDenied, "%s", why)
	}
	return nil
}

// latestIsDenied is one of the rules. It saves a build and a pull. An older config that is allowed stays.
func latestIsDenied(p *modulePlan) *decision {
	if len(p.Spec.Policies) == 0 {
		return nil
	}
	why := p.whyDenied(modprobe.Named(&p.latest.Modprobe))
	switch {
	case why == "":
		return nil
	case p.loaded != nil, p.stored != nil && p.whyDenied(modprobe.Named(&p.stored.Config.Modprobe)) == "":
		return because(keep, v1beta1.ReasonDenied, "%s", why)
	}
	return because(unload, v1beta1.ReasonDenied, "%s", why)
}

// withDenial gives the reason Denied to a node that is not ready because the Module, or its base, is denied.
func (p *modulePlan) withDenial(why cause) cause {
	if why.reason == v1beta1.ReasonDenied && p.entry == nil && p.loaded != nil {
		if p.loaded.Config.UnloadPolicy == v1beta1.UnloadNever {
			why.message += "; the unloadPolicy is Never, so it stays loaded until the node reboots"
		} else {
			why.message += "; " + p.whyUnloading().message
		}
	}
	if why.reason == "" || why.reason == v1beta1.ReasonDenied || len(p.Spec.Policies) == 0 || !p.matching {
		return why
	}
	if p.reason == v1beta1.ReasonDenied && p.isLeaving() {
		return cause{v1beta1.ReasonDenied, why.message}
	}
	if denial := p.denial(len(p.planner.modules)); denial != "" {
		return cause{v1beta1.ReasonDenied, denial + "; " + why.message}
	}
	return why
}

// denial says which policy keeps the Module off the node, or returns "". depth ends a cycle of dependencies.
func (p *modulePlan) denial(depth int) string {
	if p.reason == v1beta1.ReasonDenied && p.action == unload {
		return p.message
	}
	if p.isRefusedAsDenied(p.module) {
		return p.report.pendingFor(p.module.ref).Message
	}
	for _, d := range p.module.dependencies {
		if depth == 0 {
			break
		}
		if denial := p.modulePlans[d.on.ref].denial(depth - 1); denial != "" {
			return denial
		}
	}
	return ""
}

// isRefusedAsDenied reports whether the worker does not load a Module's entry because of a policy.
// No update waits for such a Module to come back.
func (np *NodePlan) isRefusedAsDenied(m *module) bool {
	if len(np.Spec.Policies) == 0 || np.report.Find(m.ref) != nil {
		return false
	}
	pending := np.report.pendingFor(m.ref)
	return pending != nil && pending.Reason == v1beta1.ReasonDenied
}

// loadedDependencies returns status.dependencies.
func loadedDependencies(plans []*modulePlan) []string {
	names := sets.New[string]()
	for _, p := range plans {
		if p.loaded != nil && p.matching {
			names.Insert(p.loaded.Dependencies...)
		}
	}
	return slices.Clip(sets.List(names)[:min(len(names), maxDependencies)])
}

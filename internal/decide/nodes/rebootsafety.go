package nodes

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file says whether what a node has loaded would come back if the node booted its newest kernel.

// RebootRisk is a reason not to reboot a node. The command line prints it as JSON.
type RebootRisk struct {
	// Module is nil if the risk concerns all of the node's Modules.
	Module  *v1beta1.ModuleRef `json:"module,omitempty"`
	Reason  string             `json:"reason"`
	Message string             `json:"message"`
}

// NewestKernel returns the kernel that the node is expected to boot next.
func (np *NodePlan) NewestKernel() string {
	if newer := np.report.NextBoot.NewerKernels; len(newer) > 0 {
		return newer[len(newer)-1]
	}
	return np.Node.Kernel
}

// RebootRisks returns what stands against a reboot. Unlike the node's label, it includes what is not known yet.
func (np *NodePlan) RebootRisks() []RebootRisk {
	var risks []RebootRisk
	for _, m := range np.planner.modules {
		if why := np.modulePlans[m.ref].whyRebootIsUnsafe(); why.reason != "" {
			risks = append(risks, RebootRisk{Module: &m.ref, Reason: why.reason, Message: why.message})
		}
	}
	if why := np.whyRebootIsUncertain(); len(risks) == 0 && why.reason != "" {
		risks = append(risks, RebootRisk{Reason: why.reason, Message: why.message})
	}
	return risks
}

func (np *NodePlan) whyRebootIsUncertain() cause {
	hasModules := np.any(func(p *modulePlan) bool { return p.stored != nil || p.hasReadyLabel() })
	switch {
	case !hasModules:
	case np.Node.Down:
		return cause{v1beta1.ReasonNodeNotReady, "the node is not ready, so its worker's report may be outdated"}
	case np.Node.LacksWorker:
		return cause{v1beta1.ReasonWaitingForWorker, "the node has no ready worker's pod in the namespace " +
			v1beta1.Namespace + "; check that kernel-modules is enabled"}
	case !np.report.current:
		return cause{v1beta1.ReasonWaitingForWorker,
			"the node's worker has not reported on the latest spec in this boot; if this lasts, look at its pod"}
	case np.report.NextBoot.InstallingUnit:
		return cause{v1beta1.ReasonWaitingForWorker, "the worker is installing the systemd unit for loadAtBoot"}
	}
	return cause{}
}

// labelRebootSafety gives the node its label. While its NodeModulesConfig is lost, the label stays as it is.
func (np *NodePlan) labelRebootSafety() {
	_, isLabelled := np.Node.Labels[v1beta1.RebootUnsafeLabel]
	isUnsafe := func(p *modulePlan) bool { return p.whyRebootIsUnsafe().reason != "" }
	mayBeUnsafe := len(np.report.NextBoot.NewerKernels) > 0
	if mayBeUnsafe && np.any(isUnsafe) || isLabelled && np.any((*modulePlan).hasLostEntry) {
		np.Labels[v1beta1.RebootUnsafeLabel] = "true"
	}
}

// isRebootUnsafe reports whether the Node has the label, or is about to get it. The latter is known only when all its
// Modules are planned, which is before any slot is given out.
func (np *NodePlan) isRebootUnsafe() bool {
	_, hasLabel := np.Node.Labels[v1beta1.RebootUnsafeLabel]
	_, getsLabel := np.Labels[v1beta1.RebootUnsafeLabel]
	return hasLabel || getsLabel
}

// whyRebootIsUnsafe says why a Module that the node has loaded, and is to keep, would not come back.
func (p *modulePlan) whyRebootIsUnsafe() cause {
	if p.loaded == nil || p.entry == nil || p.isLeaving() || len(p.report.NextBoot.NewerKernels) == 0 {
		return cause{}
	}
	why := p.whyNotPrepared()
	for _, base := range p.transitiveBases() {
		if why.reason == "" && base.whyNotPrepared().reason != "" {
			why = cause{v1beta1.ReasonWaitingForDependency,
				fmt.Sprintf("Module %s would not come back on kernel %s", base.module.ref, p.NewestKernel())}
		}
	}
	return why
}

func (p *modulePlan) transitiveBases() []*modulePlan {
	found := []*modulePlan{p}
	for i := 0; i < len(found); i++ {
		for _, base := range found[i].basesOf(found[i].entry) {
			if !slices.Contains(found, base) {
				found = append(found, base)
			}
		}
	}
	return found[1:]
}

func (p *modulePlan) whyNotPrepared() cause {
	release := p.NewestKernel()
	configs := p.nextBoot.configsFor(release)
	if len(configs) == 0 {
		return cmp.Or(p.nextBoot.obstacle, cause{v1beta1.ReasonRevisionNotRecorded,
			"no accepted spec says what to load on kernel " + release})
	}
	config := &configs[0].Config
	switch image := p.report.NextBoot.FindImage(p.module.ref, config.Fingerprint()); {
	case image == nil:
		return cause{v1beta1.ReasonLoading, "for kernel " + release + ", the image is being fetched and checked"}
	case image.Reason != v1beta1.ReasonStaged:
		return cause{image.Reason, "for kernel " + release + ", " + image.Message}
	case p.fleetEvidence().isRefused(config):
		return cause{v1beta1.ReasonLoadFailed,
			"the module has failed to load on a node that runs kernel " + release + ", and has loaded on none"}
	}
	return cause{}
}

// setRebootSafety fills in status.rebootUnsafe and its condition.
func (p *Planner) setRebootSafety(status *v1beta1.ModuleStatus, plans []*modulePlan) {
	unsafe, nodes := nodesByCause{}, int32(0)
	for _, plan := range plans {
		why := plan.whyRebootIsUnsafe()
		unsafe.add(why, plan.Node.Name)
		nodes += count(why.reason != "")
	}
	status.RebootUnsafe = unsafe.groups()
	var c *metav1.Condition
	if nodes > 0 {
		message := fmt.Sprintf("%d nodes would not get the module back if they booted their newest kernel", nodes)
		c = new(yes(status.RebootUnsafe[0].Reason, withFirstCause(message, status.RebootUnsafe)))
	}
	p.setOrRemoveCondition(status, v1beta1.ConditionRebootUnsafe, c)
}

// loadAtBootNotice says that the node does not load the Module at boot, although the Module asks for that.
func (p *modulePlan) loadAtBootNotice() cause {
	problem := p.report.NextBoot.UnitProblem
	if problem == "" || p.entry == nil || !p.nextBoot.loadAtBoot {
		return cause{}
	}
	return cause{v1beta1.ReasonLoadAtBootUnavailable, problem + "; the module is loaded once the worker's pod runs"}
}

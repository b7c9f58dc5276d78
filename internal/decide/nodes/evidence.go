package nodes

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file collects what the workers of all nodes report about a Module's configs.

// stagingFailures are the reasons that say that a config's image is wrong, before anything is put into the kernel.
var stagingFailures = []string{
	v1beta1.ReasonImagePullFailed, v1beta1.ReasonModuleNotFound,
	v1beta1.ReasonIncompatibleModule, v1beta1.ReasonUnknownParameter,
}

// fleetEvidence is what the fleet says about one Module.
type fleetEvidence struct {
	// loaded has the distinct configs that are in some node's kernel, or were until it rebooted, by kernel.
	loaded map[string][]*v1beta1.ModuleConfig
	// reasons counts the nodes that report each reason, by the fingerprint of the config.
	reasons map[string]map[string]int
	// refused has the fingerprints of the configs that a node has failed to load, so that it was given another.
	refused sets.Set[string]
}

// fleetEvidence goes through all nodes on its first call. A fleet in which every node has its module never needs it.
func (p *modulePlan) fleetEvidence() *fleetEvidence {
	m := p.module
	if m.fleet == nil {
		m.fleet = &fleetEvidence{
			loaded:  map[string][]*v1beta1.ModuleConfig{},
			reasons: map[string]map[string]int{},
			refused: sets.New[string](),
		}
		for _, config := range p.planner.Configs {
			m.fleet.add(m, config)
		}
	}
	return m.fleet
}

func (e *fleetEvidence) add(m *module, config *v1beta1.NodeModulesConfig) {
	if loaded := config.Status.Find(m.ref); loaded != nil && !e.isProved(&loaded.Config) {
		kernel := loaded.Config.KernelVersion
		e.loaded[kernel] = append(e.loaded[kernel], &loaded.Config)
	}
	entry := config.Spec.Find(m.ref)
	if entry == nil {
		return
	}
	for _, pending := range config.Status.Pending {
		isBeforeRetry := entry.Retry != m.retry || config.Status.ObservedGeneration < config.Generation
		isForgiven := pending.Reason == v1beta1.ReasonCrashedNode && isBeforeRetry
		if pending.ModuleRef == m.ref && !isForgiven {
			e.count(pending.Fingerprint, pending.Reason)
		}
	}
	for _, failed := range entry.Failed {
		switch {
		case failed.Retry != m.retry:
		case failed.Reason == v1beta1.ReasonCrashedNode:
			e.count(failed.Fingerprint, failed.Reason)
		case failed.Reason == v1beta1.ReasonLoadFailed:
			e.refused.Insert(failed.Fingerprint)
		}
	}
}

func (e *fleetEvidence) count(fingerprint, reason string) {
	if e.reasons[fingerprint] == nil {
		e.reasons[fingerprint] = map[string]int{}
	}
	e.reasons[fingerprint][reason]++
}

// isProved reports whether a node has survived loading a config.
func (e *fleetEvidence) isProved(config *v1beta1.ModuleConfig) bool {
	return slices.ContainsFunc(e.loaded[config.KernelVersion], config.LoadsSame)
}

// reported returns how many nodes report each reason for a config.
func (e *fleetEvidence) reported(config *v1beta1.ModuleConfig) map[string]int {
	if len(e.reasons) == 0 {
		return nil // the fingerprint is slow to compute
	}
	return e.reasons[config.Fingerprint()]
}

// stagingFailure returns the reason why nodes cannot stage a config. If any node could, it returns "".
func (e *fleetEvidence) stagingFailure(config *v1beta1.ModuleConfig) string {
	reported := e.reported(config)
	if reported[v1beta1.ReasonStaged]+reported[v1beta1.ReasonRebootRequired] > 0 || e.isProved(config) {
		return ""
	}
	for _, reason := range stagingFailures {
		if reported[reason] > 0 {
			return reason
		}
	}
	return ""
}

// hasCrashedNode reports whether a config that no node has survived has crashed one.
func (e *fleetEvidence) hasCrashedNode(config *v1beta1.ModuleConfig) bool {
	return e.reported(config)[v1beta1.ReasonCrashedNode] > 0 && !e.isProved(config)
}

// isRefused reports whether a config that no node has loaded has failed to load on one.
func (e *fleetEvidence) isRefused(config *v1beta1.ModuleConfig) bool {
	hasFailed := e.reported(config)[v1beta1.ReasonLoadFailed] > 0
	return (hasFailed || len(e.refused) > 0 && e.refused.Has(config.Fingerprint())) && !e.isProved(config)
}

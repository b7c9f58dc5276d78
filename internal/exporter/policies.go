package exporter

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
)

func perPolicy(name, help, label string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"policy", label}, nil)
}

var (
	policyNodes  = perPolicy("kmm_policy_nodes", "Nodes that are selected or compliant.", "state")
	notCompliant = perPolicy("kmm_policy_nodes_not_compliant", "Nodes that are not as the policy asks.", "reason")
	enforced     = perPolicy("kmm_policy_enforced", "1 while the policy's condition Enforced is true.", "mode")
)

func collectPolicy(out chan<- prometheus.Metric, p *v1alpha1.KernelModulePolicy) {
	g := gauges{out: out, labels: []string{p.Name}}
	g.set(policyNodes, int(p.Status.SelectedNodes), "selected")
	g.set(policyNodes, int(p.Status.CompliantNodes), "compliant")
	for _, group := range p.Status.NotCompliant {
		g.set(notCompliant, int(group.Count), group.Reason)
	}
	isEnforced := meta.IsStatusConditionTrue(p.Status.Conditions, v1alpha1.ConditionEnforced)
	g.set(enforced, oneIf(isEnforced && p.Status.ObservedGeneration == p.Generation), string(p.Spec.Mode))
}

// Package exporter turns the Modules' status and the workers' reports into Prometheus series.
package exporter

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
)

// State is the cluster at one scrape. Nothing of it is kept, so a Module's series go when it does.
type State struct {
	Modules    []*accept.Module
	Preflights int
}

func perModule(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"namespace", "module"}, labels...), nil)
}

var (
	// KMM's.
	moduleCount    = prometheus.NewDesc("kmm_module_num", "Modules.", nil, nil)
	buildCount     = prometheus.NewDesc("kmm_in_cluster_build_num", "Modules that build an image.", nil, nil)
	signCount      = prometheus.NewDesc("kmm_in_cluster_sign_num", "Modules that sign an image.", nil, nil)
	pluginCount    = prometheus.NewDesc("kmm_device_plugin_num", "Modules with a device plugin.", nil, nil)
	preflightCount = prometheus.NewDesc("kmm_preflight_num", "PreflightValidations.", nil, nil)

	nodes     = perModule("kmm_module_nodes", "Nodes that are matching, desired, available or updated.", "state")
	notReady  = perModule("kmm_module_nodes_not_ready", "Nodes that are not as the spec asks.", "reason")
	condition = perModule("kmm_module_condition", "1 for the status and reason that each condition has.", "type", "status", "reason")
	images    = perModule("kmm_module_images", "Images that are built or signed in the cluster.", "state")
	revision  = perModule("kmm_rollout_revision", "The number of the latest revision.")
	places    = perModule("kmm_rollout_nodes_in_turn", "Nodes that hold a place in the budget.")
	halted    = perModule("kmm_rollout_halted", "1 while a failure holds the rollout back.")
)

// Describe is part of prometheus.Collector.
func (s *State) Describe(out chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(s, out)
}

// Collect is part of prometheus.Collector.
func (s *State) Collect(out chan<- prometheus.Metric) {
	totals := map[*prometheus.Desc]int{moduleCount: len(s.Modules), preflightCount: s.Preflights, buildCount: 0, signCount: 0, pluginCount: 0}
	for _, m := range s.Modules {
		spec, err := m.DecodeSpec()
		if err != nil {
			spec = &v1beta1.ModuleSpec{}
		}
		builds, signs := recipes(spec)
		totals[buildCount] += count(builds)
		totals[signCount] += count(signs)
		totals[pluginCount] += count(spec.DevicePlugin != nil)
		collectStatus(&m.Status, spec, func(desc *prometheus.Desc, value int, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), append([]string{m.Namespace, m.Name}, labels...)...)
		})
	}
	for desc, total := range totals {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(total))
	}
}

func collectStatus(status *v1beta1.ModuleStatus, spec *v1beta1.ModuleSpec, gauge func(*prometheus.Desc, int, ...string)) {
	counts := status.ModuleLoader
	if spec.ModuleLoader == nil && spec.DRA != nil {
		counts = status.DRA
	} else if spec.ModuleLoader == nil {
		counts = status.DevicePlugin
	}
	if counts != nil {
		gauge(nodes, int(counts.NodesMatchingSelectorNumber), "matching")
		gauge(nodes, int(counts.DesiredNumber), "desired")
		gauge(nodes, int(counts.AvailableNumber), "available")
	}
	if rollout := status.Rollout; rollout != nil {
		gauge(nodes, int(rollout.UpdatedNumber), "updated")
		gauge(revision, int(rollout.Revision))
		gauge(places, len(rollout.Places))
		gauge(halted, count(rollout.Halt != nil))
	}
	for _, group := range status.NotReady {
		gauge(notReady, int(group.Count), group.Reason)
	}
	for _, c := range status.Conditions {
		gauge(condition, 1, c.Type, string(c.Status), c.Reason)
	}
	byState := map[string]int{}
	for _, image := range status.Images {
		byState[cmp.Or(image.State, v1beta1.ReasonCheckingImage)]++
	}
	for state, number := range byState {
		gauge(images, number, state)
	}
}

func recipes(spec *v1beta1.ModuleSpec) (builds, signs bool) {
	if spec.ModuleLoader == nil {
		return false, false
	}
	top := &spec.ModuleLoader.Container
	builds, signs = top.Build != nil, top.Sign != nil
	for i := range top.KernelMappings {
		builds, signs = builds || top.KernelMappings[i].Build != nil, signs || top.KernelMappings[i].Sign != nil
	}
	return builds, signs
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

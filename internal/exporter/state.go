package exporter

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
)

// State is a prometheus.Collector for the cluster at one scrape.
// Each scrape has a new State, so the series of a deleted Module disappear with it.
type State struct {
	Modules    []*accept.Module
	Policies   []*v1alpha1.KernelModulePolicy
	Preflights int
}

// moduleLabels returns the labels that name a Module, followed by any others.
func moduleLabels(others ...string) []string {
	return append([]string{"namespace", "module"}, others...)
}

func perCluster(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, nil, nil)
}

func perModule(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, moduleLabels(labels...), nil)
}

// These series have the same names as KMM's.
var (
	moduleCount    = perCluster("kmm_module_num", "Number of Modules.")
	buildCount     = perCluster("kmm_in_cluster_build_num", "Number of Modules that build an image.")
	signCount      = perCluster("kmm_in_cluster_sign_num", "Number of Modules that sign an image.")
	pluginCount    = perCluster("kmm_device_plugin_num", "Number of Modules with a device plugin.")
	preflightCount = perCluster("kmm_preflight_num", "Number of PreflightValidations.")
)

var (
	nodes       = perModule("kmm_module_nodes", "Nodes that are matching, desired, available or updated.", "state")
	notReady    = perModule("kmm_module_nodes_not_ready", "Nodes that do not have what the spec asks for.", "reason")
	unsafeNodes = perModule("kmm_module_nodes_reboot_unsafe", "Nodes that would lose the module in a reboot.", "reason")
	condition   = perModule("kmm_module_condition", "1 for each condition of a Module.", "type", "status", "reason")
	images      = perModule("kmm_module_images", "Images that are built or signed in the cluster.", "state")
	revision    = perModule("kmm_rollout_revision", "The number of the latest revision.")
	usedSlots   = perModule("kmm_rollout_nodes_in_turn", "Nodes that count against the rollout's maxUnavailable.")
	halted      = perModule("kmm_rollout_halted", "1 while a failure has halted the rollout.")
)

// Describe is part of prometheus.Collector.
func (s *State) Describe(out chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(s, out)
}

// Collect is part of prometheus.Collector.
func (s *State) Collect(out chan<- prometheus.Metric) {
	var building, signing, withPlugin int
	for _, m := range s.Modules {
		spec, err := m.DecodeSpec()
		if err != nil {
			spec = &v1beta1.ModuleSpec{}
		}
		builds, signs := buildsAndSigns(spec)
		building += oneIf(builds)
		signing += oneIf(signs)
		withPlugin += oneIf(spec.DevicePlugin != nil)
		collectStatus(gauges{out: out, labels: []string{m.Namespace, m.Name}}, &m.Status, spec)
	}
	for _, p := range s.Policies {
		collectPolicy(out, p)
	}
	totals := gauges{out: out}
	totals.set(moduleCount, len(s.Modules))
	totals.set(buildCount, building)
	totals.set(signCount, signing)
	totals.set(pluginCount, withPlugin)
	totals.set(preflightCount, s.Preflights)
}

// gauges sends gauges that share the values of their first labels.
type gauges struct {
	out    chan<- prometheus.Metric
	labels []string
}

func (g gauges) set(desc *prometheus.Desc, value int, otherLabels ...string) {
	labels := slices.Concat(g.labels, otherLabels)
	g.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func collectStatus(g gauges, status *v1beta1.ModuleStatus, spec *v1beta1.ModuleSpec) {
	if counts := mainCounts(status, spec); counts != nil {
		g.set(nodes, int(counts.NodesMatchingSelectorNumber), "matching")
		g.set(nodes, int(counts.DesiredNumber), "desired")
		g.set(nodes, int(counts.AvailableNumber), "available")
	}
	if rollout := status.Rollout; rollout != nil {
		g.set(nodes, int(rollout.UpdatedNumber), "updated")
		g.set(revision, int(rollout.Revision))
		g.set(usedSlots, len(rollout.Places))
		g.set(halted, oneIf(rollout.Halt != nil))
	}
	for _, group := range status.NotReady {
		g.set(notReady, int(group.Count), group.Reason)
	}
	for _, group := range status.RebootUnsafe {
		g.set(unsafeNodes, int(group.Count), group.Reason)
	}
	for _, c := range status.Conditions {
		g.set(condition, 1, c.Type, string(c.Status), c.Reason)
	}
	byState := map[string]int{}
	for _, image := range status.Images {
		byState[cmp.Or(image.State, v1beta1.ReasonCheckingImage)]++
	}
	for state, number := range byState {
		g.set(images, number, state)
	}
}

// mainCounts returns the counts for the kernel module, or those for the plugin if the Module loads no kernel module.
func mainCounts(status *v1beta1.ModuleStatus, spec *v1beta1.ModuleSpec) *v1beta1.NodeCounts {
	switch {
	case spec.ModuleLoader != nil:
		return status.ModuleLoader
	case spec.DRA != nil:
		return status.DRA
	}
	return status.DevicePlugin
}

// buildsAndSigns reports whether a spec builds, and whether it signs, at its top level or in any kernel mapping.
func buildsAndSigns(spec *v1beta1.ModuleSpec) (builds, signs bool) {
	if spec.ModuleLoader == nil {
		return false, false
	}
	container := &spec.ModuleLoader.Container
	builds, signs = container.Build != nil || container.Source != nil, container.Sign != nil
	for _, m := range container.KernelMappings {
		builds = builds || m.Build != nil || m.Source != nil
		signs = signs || m.Sign != nil
	}
	return builds, signs
}

func oneIf(isTrue bool) int {
	if isTrue {
		return 1
	}
	return 0
}

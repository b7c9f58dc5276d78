package exporter_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/exporter"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// series maps a metric's name, followed by its label values in the order of the labels' names, to its value.
type series = map[string]float64

// scrape returns the collectors' series. The value of a histogram is the sum of its observations.
func scrape(collectors ...prometheus.Collector) series {
	GinkgoHelper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors...)
	families, err := registry.Gather()
	Expect(err).NotTo(HaveOccurred())
	found := series{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			key := []string{family.GetName()}
			for _, label := range metric.GetLabel() {
				key = append(key, label.GetValue())
			}
			value := metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			found[strings.Join(key, " ")] = value + metric.GetHistogram().GetSampleSum()
		}
	}
	return found
}

// scrapeNonZero leaves out the series whose value is zero.
func scrapeNonZero(collectors ...prometheus.Collector) series {
	GinkgoHelper()
	found := series{}
	for key, value := range scrape(collectors...) {
		if value != 0 {
			found[key] = value
		}
	}
	return found
}

// onlyModule returns a list that holds the Module ns/m.
func onlyModule(spec, status string) []*accept.Module {
	text := fmt.Sprintf(`{metadata: {namespace: ns, name: m}, spec: %s, status: %s}`, spec, status)
	return []*accept.Module{fixture.FromYAML[accept.Module](text)}
}

var _ = Describe("State", func() {
	It("has totals of zero in an empty cluster", func() {
		Expect(scrape(&exporter.State{Preflights: 2})).To(Equal(series{
			"kmm_module_num":           0,
			"kmm_in_cluster_build_num": 0,
			"kmm_in_cluster_sign_num":  0,
			"kmm_device_plugin_num":    0,
			"kmm_preflight_num":        2,
		}))
	})

	const counts = `{moduleLoader: {desiredNumber: 1}, devicePlugin: {desiredNumber: 2}, dra: {desiredNumber: 3}}`
	DescribeTable("reports",
		func(spec, status string, expected series) {
			expected["kmm_module_num"] = 1
			Expect(scrapeNonZero(&exporter.State{Modules: onlyModule(spec, status)})).To(Equal(expected))
		},
		Entry("a build at the top level", `{moduleLoader: {container: {build: {}}}}`, `{}`,
			series{"kmm_in_cluster_build_num": 1}),
		Entry("signing in one mapping", `{moduleLoader: {container: {kernelMappings: [{sign: {}}, {}]}}}`, `{}`,
			series{"kmm_in_cluster_sign_num": 1}),
		Entry("the kernel module's nodes, if there is a plugin too", `{moduleLoader: {}, devicePlugin: {}}`, counts,
			series{"kmm_module_nodes m ns desired": 1, "kmm_device_plugin_num": 1}),
		Entry("the nodes of a device plugin alone", `{devicePlugin: {}}`, counts,
			series{"kmm_module_nodes m ns desired": 2, "kmm_device_plugin_num": 1}),
		Entry("the nodes of a DRA driver alone", `{dra: {}}`, counts,
			series{"kmm_module_nodes m ns desired": 3}),
		Entry("a halted rollout", `{}`, `{rollout: {revision: 4, updatedNumber: 2, places: [{node: a}], halt: {}}}`,
			series{
				"kmm_rollout_revision m ns":      4,
				"kmm_module_nodes m ns updated":  2,
				"kmm_rollout_nodes_in_turn m ns": 1,
				"kmm_rollout_halted m ns":        1,
			}),
		Entry("why nodes are not ready", `{}`, `{notReady: [{reason: LoadFailed, count: 5}]}`,
			series{"kmm_module_nodes_not_ready m ns LoadFailed": 5}),
		Entry("why a reboot is unsafe", `{}`, `{rebootUnsafe: [{reason: BuildFailed, count: 2}]}`,
			series{"kmm_module_nodes_reboot_unsafe m ns BuildFailed": 2}),
		Entry("images by their state", `{}`, `{images: [{state: Ready}, {state: Ready}, {}]}`,
			series{"kmm_module_images m ns Ready": 2, "kmm_module_images m ns CheckingImage": 1}),
		Entry("the conditions of a Module whose spec cannot be decoded", `{selector: 1}`,
			`{conditions: [{type: Accepted, status: "False", reason: InvalidSpec}]}`,
			series{"kmm_module_condition m ns InvalidSpec False Accepted": 1}),
	)
})

var _ = Describe("History", func() {
	status := fixture.FromYAML[v1beta1.NodeModulesConfigStatus]
	loaded := func(fields string) string { return `{modules: [{namespace: ns, name: m, ` + fields + `}]}` }
	pending := func(fields string) string { return `{pending: [{namespace: ns, name: m, ` + fields + `}]}` }
	const load = `bootId: a, loadMilliseconds: 500`

	DescribeTable("counts",
		func(old, current string, expected series) {
			history := exporter.NewHistory()
			history.Observe(status(old), status(current))
			Expect(scrapeNonZero(history.CollectorsFor(onlyModule(`{}`, `{}`))...)).To(Equal(expected))
		},
		Entry("a first load and its pull", `{}`, loaded(load+`, pullMilliseconds: 2000`),
			series{"kmm_load_duration_seconds m ns": 0.5, "kmm_pull_duration_seconds m ns": 2}),
		Entry("nothing for a load that was reported before", loaded(load), loaded(load), series{}),
		Entry("a load in a new boot", loaded(`bootId: earlier`), loaded(load),
			series{"kmm_load_duration_seconds m ns": 0.5}),
		Entry("a later load that repaired drift", loaded(load),
			loaded(load+`, lastTransitionTime: "2025-01-01T00:00:00Z", repairedDrift: unloaded`),
			series{"kmm_load_duration_seconds m ns": 0.5, "kmm_drift_total m ns": 1}),
		Entry("a new failure", pending(`reason: Loading`), pending(`reason: LoadFailed`),
			series{"kmm_failures_total m ns LoadFailed": 1}),
		Entry("a failed unload", `{}`, pending(`reason: UnloadFailed`),
			series{"kmm_failures_total m ns UnloadFailed": 1}),
		Entry("the same failure with another config",
			pending(`reason: LoadFailed, fingerprint: a`), pending(`reason: LoadFailed, fingerprint: b`),
			series{"kmm_failures_total m ns LoadFailed": 1}),
		Entry("nothing for a retry", pending(`reason: LoadFailed`), pending(`reason: LoadFailed`), series{}),
		Entry("nothing for a reason that is not a failure", `{}`, pending(`reason: Staged`), series{}),
	)

	It("starts the counters of a new Module at zero", func() {
		found := scrape(exporter.NewHistory().CollectorsFor(onlyModule(`{}`, `{}`))...)
		Expect(found).To(HaveKeyWithValue("kmm_failures_total m ns LoadFailed", 0.0))
		Expect(found).To(HaveKeyWithValue("kmm_drift_total m ns", 0.0))
	})

	It("forgets a Module that has been deleted", func() {
		history := exporter.NewHistory()
		history.Observe(status(`{}`), status(loaded(load)))
		history.Observe(status(`{}`), status(pending(`reason: LoadFailed`)))
		Expect(scrape(history.CollectorsFor(nil)...)).To(BeEmpty())
	})
})

package exporter

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// failureReasons are the workers' reasons that kmm_failures_total counts.
var failureReasons = append([]string{v1beta1.ReasonUnloadFailed}, nodeplan.Failures...)

// History counts the loads and failures that the workers report in their NodeModulesConfigs.
// The workers serve no metrics themselves, so that they need no open port on a node.
type History struct {
	loads, pulls     *prometheus.HistogramVec
	failures, drifts *prometheus.CounterVec

	mu sync.Mutex
	// modules holds the Modules that have series.
	modules map[v1beta1.ModuleRef]bool
}

// NewHistory returns an empty History.
func NewHistory() *History {
	return &History{
		loads: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "kmm_load_duration_seconds",
			Help:    "Time to load a kernel module.",
			Buckets: []float64{.1, .25, .5, 1, 2.5, 5, 10, 30, 120},
		}, moduleLabels()),
		pulls: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "kmm_pull_duration_seconds",
			Help:    "Time to pull and unpack an image that was then loaded.",
			Buckets: []float64{.25, 1, 2.5, 5, 10, 30, 60, 300, 900},
		}, moduleLabels()),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kmm_failures_total",
			Help: "Times that a node began to fail. Retries do not count.",
		}, moduleLabels("reason")),
		drifts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kmm_drift_total",
			Help: "Times that a kernel module was loaded again because someone had removed or replaced it.",
		}, moduleLabels()),
		modules: map[v1beta1.ModuleRef]bool{},
	}
}

// Observe counts the loads and failures that a node's current status has and its old status does not.
func (h *History) Observe(old, current *v1beta1.NodeModulesConfigStatus) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range current.Modules {
		loaded := &current.Modules[i]
		if !isSameLoad(old.Find(loaded.ModuleRef), loaded) {
			h.countLoad(loaded)
		}
	}
	for _, pending := range current.Pending {
		before := old.FindPending(pending.ModuleRef, pending.Fingerprint)
		isNew := before == nil || before.Reason != pending.Reason
		if isNew && slices.Contains(failureReasons, pending.Reason) {
			h.modules[pending.ModuleRef] = true
			h.failures.WithLabelValues(pending.Namespace, pending.Name, pending.Reason).Inc()
		}
	}
}

func isSameLoad(before, after *v1beta1.NodeModuleStatus) bool {
	return before != nil && before.BootID == after.BootID && before.LastTransitionTime.Equal(&after.LastTransitionTime)
}

func (h *History) countLoad(m *v1beta1.NodeModuleStatus) {
	h.modules[m.ModuleRef] = true
	// A duration of zero was not measured. For example, the node had the image already.
	if m.LoadMilliseconds > 0 {
		h.loads.WithLabelValues(m.Namespace, m.Name).Observe(float64(m.LoadMilliseconds) / 1000)
	}
	if m.PullMilliseconds > 0 {
		h.pulls.WithLabelValues(m.Namespace, m.Name).Observe(float64(m.PullMilliseconds) / 1000)
	}
	if m.RepairedDrift != "" {
		h.drifts.WithLabelValues(m.Namespace, m.Name).Inc()
	}
}

// CollectorsFor returns collectors with the series of exactly these Modules. It forgets those of any other Module.
func (h *History) CollectorsFor(modules []*accept.Module) []prometheus.Collector {
	h.mu.Lock()
	defer h.mu.Unlock()
	existing := map[v1beta1.ModuleRef]bool{}
	for _, m := range modules {
		existing[m.Ref()] = true
		h.createSeries(m.Ref())
	}
	for ref := range h.modules {
		if !existing[ref] {
			h.deleteSeries(ref)
		}
	}
	h.modules = existing
	return []prometheus.Collector{h.loads, h.pulls, h.failures, h.drifts}
}

// createSeries starts any missing series at zero. Prometheus sees the first increase only if it has scraped a zero.
func (h *History) createSeries(ref v1beta1.ModuleRef) {
	h.drifts.WithLabelValues(ref.Namespace, ref.Name)
	h.loads.WithLabelValues(ref.Namespace, ref.Name)
	h.pulls.WithLabelValues(ref.Namespace, ref.Name)
	for _, reason := range failureReasons {
		h.failures.WithLabelValues(ref.Namespace, ref.Name, reason)
	}
}

func (h *History) deleteSeries(ref v1beta1.ModuleRef) {
	labels := prometheus.Labels{"namespace": ref.Namespace, "module": ref.Name}
	h.loads.DeletePartialMatch(labels)
	h.pulls.DeletePartialMatch(labels)
	h.failures.DeletePartialMatch(labels)
	h.drifts.DeletePartialMatch(labels)
}

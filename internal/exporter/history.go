package exporter

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

var failures = append([]string{v1beta1.ReasonUnloadFailed}, nodeplan.Failures...)

// History counts what the workers report. They serve nothing themselves, so no port is opened on a node.
type History struct {
	loads, pulls     *prometheus.HistogramVec
	failures, drifts *prometheus.CounterVec

	mu      sync.Mutex
	modules map[v1beta1.ModuleRef]bool
}

// NewHistory returns an empty History.
func NewHistory() *History {
	labels := []string{"namespace", "module"}
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	return &History{
		loads:    histogram("kmm_load_duration_seconds", "Time to put a module into a kernel.", .1, .25, .5, 1, 2.5, 5, 10, 30, 120),
		pulls:    histogram("kmm_pull_duration_seconds", "Time to fetch and unpack an image that was then loaded.", .25, 1, 2.5, 5, 10, 30, 60, 300, 900),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "kmm_failures_total", Help: "Times that a node began to fail. Retries do not count."}, append(labels, "reason")),
		drifts:   prometheus.NewCounterVec(prometheus.CounterOpts{Name: "kmm_drift_total", Help: "Loads that repaired what someone else had changed in a kernel."}, labels),
		modules:  map[v1beta1.ModuleRef]bool{},
	}
}

// Observe counts what is new in a node's report.
func (h *History) Observe(old, now *v1beta1.NodeModulesConfigStatus) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range now.Modules {
		m := &now.Modules[i]
		if before := old.Find(m.ModuleRef); before != nil && before.BootID == m.BootID && before.LastTransitionTime.Equal(&m.LastTransitionTime) {
			continue
		}
		h.modules[m.ModuleRef] = true
		for histogram, milliseconds := range map[*prometheus.HistogramVec]int64{h.loads: m.LoadMilliseconds, h.pulls: m.PullMilliseconds} {
			if milliseconds > 0 {
				histogram.WithLabelValues(m.Namespace, m.Name).Observe(float64(milliseconds) / 1000)
			}
		}
		h.drifts.WithLabelValues(m.Namespace, m.Name).Add(float64(count(m.RepairedDrift != "")))
	}
	for _, p := range now.Pending {
		before := old.FindPending(p.ModuleRef, p.Fingerprint)
		if (before == nil || before.Reason != p.Reason) && slices.Contains(failures, p.Reason) {
			h.modules[p.ModuleRef] = true
			h.failures.WithLabelValues(p.Namespace, p.Name, p.Reason).Inc()
		}
	}
}

// Of drops the series of all but these Modules, and returns the collectors.
func (h *History) Of(modules []*accept.Module) []prometheus.Collector {
	h.mu.Lock()
	defer h.mu.Unlock()
	current := map[v1beta1.ModuleRef]bool{}
	for _, m := range modules {
		current[m.Ref()] = true
		// An increase shows only after a zero.
		h.drifts.WithLabelValues(m.Namespace, m.Name)
		h.loads.WithLabelValues(m.Namespace, m.Name)
		h.pulls.WithLabelValues(m.Namespace, m.Name)
		for _, reason := range failures {
			h.failures.WithLabelValues(m.Namespace, m.Name, reason)
		}
	}
	for ref := range h.modules {
		if !current[ref] {
			for _, vector := range []*prometheus.MetricVec{h.loads.MetricVec, h.pulls.MetricVec, h.failures.MetricVec, h.drifts.MetricVec} {
				vector.DeletePartialMatch(prometheus.Labels{"namespace": ref.Namespace, "module": ref.Name})
			}
		}
	}
	h.modules = current
	return []prometheus.Collector{h.loads, h.pulls, h.failures, h.drifts}
}

package worker

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

const (
	// settleTime is how long a report waits for tasks to end, so that a quick load costs one write.
	settleTime     = time.Second
	maxReportDelay = 30 * time.Second
)

// report writes the status whenever it differs from the stored one.
func (w *Worker) report(ctx context.Context) {
	var due <-chan time.Time // set while a report is held back
	var failedDelay time.Duration
	for {
		overdue := false
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		case <-due:
			due, overdue = nil, true
		}
		update, settled := w.nextReport()
		switch {
		case update == nil:
			due, failedDelay = nil, 0
			continue
		case !overdue && (!settled || failedDelay > 0):
			if due == nil {
				due = time.After(settleTime)
			}
			continue
		}
		if err := w.Report(ctx, update); err != nil {
			failedDelay = min(max(2*failedDelay, firstDelay), maxReportDelay)
			due = time.After(wait.Jitter(failedDelay, 0.2))
			w.Log.Warn("cannot report", "error", err)
			continue
		}
		due, failedDelay = nil, 0
		w.reported(update)
	}
}

// nextReport returns nil if the stored status is right.
func (w *Worker) nextReport() (update *v1beta1.NodeModulesConfig, settled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.config == nil {
		return nil, true
	}
	if w.nextDriftCheck.IsZero() {
		w.checkDrift() // what the journal claims is not reported before the kernel has confirmed it
	}
	status := w.journal.status(w.config.Generation)
	for i := range status.Pending {
		underWay := []string{v1beta1.ReasonLoading, v1beta1.ReasonUnloading, v1beta1.ReasonDrifted}
		if p := &status.Pending[i]; w.Unmanaged && slices.Contains(underWay, p.Reason) {
			p.Reason, p.Message = v1beta1.ReasonUnmanaged, "the kernel is not as the spec asks, and is not changed while the setting managementState is Unmanaged"
		}
	}
	if equality.Semantic.DeepEqual(status, w.config.Status) {
		return nil, true
	}
	busy := slices.ContainsFunc(w.journal.Records, func(r *record) bool { return r.acting != nil || r.fetching != "" })
	return &v1beta1.NodeModulesConfig{ObjectMeta: metav1.ObjectMeta{Name: w.config.Name, UID: w.config.UID}, Status: status}, !busy && !w.unscheduled
}

// reported keeps the worker from repeating a write that its watch has not shown yet.
func (w *Worker) reported(update *v1beta1.NodeModulesConfig) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.config.UID == update.UID {
		config := *w.config
		config.Status = update.Status
		w.config = &config
	}
}

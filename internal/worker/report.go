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
	// settleTime is how long a report waits for running tasks to end. A quick load then needs one write instead of two.
	settleTime = time.Second
	// maxReportDelay limits the delay between attempts while the API server does not accept a report.
	maxReportDelay = 30 * time.Second
)

// report runs until ctx ends. It writes the NMC's status whenever that differs from the journal.
func (w *Worker) report(ctx context.Context) {
	var delay reportDelay
	for {
		isDue := false
		select {
		case <-ctx.Done():
			return
		case <-w.wakeReporter:
			if delay.timer != nil && !w.isIdle() {
				continue // The report is delayed anyway, so there is no need to work it out yet.
			}
		case <-delay.timer:
			delay.timer, isDue = nil, true
		}
		delay = w.reportOrDelay(ctx, delay, isDue)
	}
}

// reportDelay is zero unless a report is waiting to be written.
type reportDelay struct {
	timer <-chan time.Time
	// afterFailure is the last wait after a failed write. It is zero if the last write did not fail.
	afterFailure time.Duration
}

// reportOrDelay writes the status if it is time to. isDue says that the delay has ended.
func (w *Worker) reportOrDelay(ctx context.Context, delay reportDelay, isDue bool) reportDelay {
	update, isIdle := w.nextReport()
	if update == nil {
		return reportDelay{}
	}
	if !isDue && (!isIdle || delay.afterFailure > 0) {
		if delay.timer == nil {
			delay.timer = time.After(settleTime)
		}
		return delay
	}
	if err := w.Report(ctx, update); err != nil {
		w.Log.Warn("cannot report", "error", err)
		next := min(max(2*delay.afterFailure, firstDelay), maxReportDelay)
		return reportDelay{timer: time.After(wait.Jitter(next, jitter)), afterFailure: next}
	}
	w.rememberReport(update)
	return reportDelay{}
}

// nextReport returns an NMC with the status to write, or nil if the stored status is up to date.
// isIdle is true if no task is running or about to start.
func (w *Worker) nextReport() (update *v1beta1.NodeModulesConfig, isIdle bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.config == nil {
		return nil, true
	}
	if w.nextDriftCheck.IsZero() {
		w.checkDrift() // The worker does not report a module as loaded until the kernel has confirmed it.
	}
	status := w.journal.status(w.config.Generation)
	status.NextBoot, status.Policies, status.PublicKey = w.nextBoot(), w.policyReports(), w.publicKey()
	if w.Unmanaged {
		markUnmanaged(status.Pending)
		markUnmanaged(status.NextBoot.Images)
	}
	if equality.Semantic.DeepEqual(status, w.config.Status) {
		return nil, true
	}
	meta := metav1.ObjectMeta{Name: w.config.Name, UID: w.config.UID}
	return &v1beta1.NodeModulesConfig{ObjectMeta: meta, Status: status}, !w.isBusy() && !w.needsSchedule
}

func (w *Worker) isIdle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.isBusy()
}

// isBusy reports whether any work is running that will change the status. The caller holds the lock.
func (w *Worker) isBusy() bool {
	isPreparing := slices.ContainsFunc(w.journal.Records, func(r *record) bool { return r.ahead.fetching != "" })
	return w.journal.isBusy() || isPreparing || w.bootFiles.isRunning || w.policies.isRunning
}

// isBusy reports whether a task or a fetch is running.
func (j *journal) isBusy() bool {
	return slices.ContainsFunc(j.Records, func(r *record) bool { return r.running != nil || r.fetching != "" })
}

// markUnmanaged replaces the reasons that promise a change, because an unmanaged worker makes none.
func markUnmanaged(pending []v1beta1.PendingModule) {
	for i := range pending {
		switch pending[i].Reason {
		case v1beta1.ReasonLoading, v1beta1.ReasonUnloading, v1beta1.ReasonDrifted:
			pending[i].Reason = v1beta1.ReasonUnmanaged
			pending[i].Message = "the kernel differs from the spec, " +
				"and the worker does not change it while the setting managementState is Unmanaged"
		}
	}
}

// rememberReport stores a status that has just been written. Otherwise the worker would write it again until its
// watch has delivered the change.
func (w *Worker) rememberReport(update *v1beta1.NodeModulesConfig) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.config.UID == update.UID {
		config := *w.config
		config.Status = update.Status
		w.config = &config
	}
}

package worker

import (
	"context"
	"slices"
	"time"

	"github.com/kernelmodules/kernel-modules/internal/worker/boot"
)

// This file is the worker as the systemd unit runs it, early in a boot. It is the same code with the same journal, so
// the worker in the pod later finds the loads as it would find its own after a restart.

// LoadAtBoot loads the entries in the journal that have loadAtBoot. It returns when each is loaded or has failed.
// It is called instead of Run, and uses neither the API server nor Node.Boot.
func (w *Worker) LoadAtBoot(ctx context.Context) error {
	if !w.isFirstInBoot {
		return nil
	}
	w.isAtBoot, w.journal.UnitDidNotRun = true, false
	// With a time that stands still, nothing that has failed is tried again. The boot is waiting.
	now := time.Now()
	for w.scheduleAtBoot(ctx, now) {
		<-w.wakeLoop
	}
	w.tasks.Wait()
	return w.updateJournal(w.logNotLoaded)
}

// scheduleAtBoot starts the work that is due, and reports whether any is running.
func (w *Worker) scheduleAtBoot(ctx context.Context, now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil {
		w.scheduleModules(ctx, w.journal.loadedAtBoot(), now)
	}
	return w.journal.isBusy()
}

func (j *journal) loadedAtBoot() []*record {
	return slices.DeleteFunc(slices.Clone(j.Records), func(r *record) bool {
		return r.Entry == nil || !r.Entry.LoadAtBoot
	})
}

// logNotLoaded says in the node's log why a Module is left to the worker in the pod.
func (w *Worker) logNotLoaded() {
	for _, r := range w.journal.loadedAtBoot() {
		if !r.isLoadedWith(&r.Entry.Config) {
			why := w.journal.explainConfig(r)
			w.Log.Warn("not loaded at boot", "module", r.Ref.String(), "reason", why.reason, "message", why.message)
		}
	}
}

// watchSuspect waits out the probation of a load at boot that may have crashed the node before, and reports whether it
// has done so. Such loads run one at a time, so the second crash is blamed on only one of them.
func watchSuspect(ctx context.Context, t *task) bool {
	if !slices.Contains(t.modules, crashSuspects) {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(boot.ProbationTime):
		return true
	}
}

// takeOverFromUnit records that the node has survived what was loaded at boot, now that the kubelet runs pods.
func (w *Worker) takeOverFromUnit() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.journal.Records {
		r.markSurvived()
	}
}

package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

const (
	driftInterval   = 10 * time.Second
	collectInterval = 10 * time.Minute
)

// schedule starts the work that is due, and returns the time at which it should be called again.
// The caller holds the lock, as for all functions in this file whose names begin with "schedule" or "start".
func (w *Worker) schedule(ctx context.Context, now time.Time) time.Time {
	if !now.Before(w.nextDriftCheck) {
		w.checkDrift()
		w.checkSearchPath()
		w.installed = w.Kernel.Installed()
		for _, r := range w.journal.Records {
			w.startSwapCheck(r)
		}
		w.nextDriftCheck = now.Add(driftInterval)
	}
	w.saveIfDue(now)
	w.schedulePolicies(ctx, now)
	if w.Unmanaged {
		return w.nextDriftCheck
	}
	w.scheduleBootFiles(now)
	w.scheduleModules(ctx, w.journal.Records, now)
	for _, r := range w.journal.Records {
		w.scheduleOtherKernels(ctx, r, now)
	}
	if !now.Before(w.nextCollection) {
		w.nextCollection = now.Add(collectInterval)
		w.startCollection(now)
	}
	return w.nextDueTime(now)
}

func (w *Worker) scheduleModules(ctx context.Context, records []*record, now time.Time) {
	for _, r := range records {
		w.scheduleFetch(ctx, r, now)
	}
	for _, r := range records {
		w.scheduleTask(ctx, r, now)
	}
}

// saveIfDue writes what no task has written. A task writes the journal before it changes the node, and the loop runs
// again when the task ends. So while tasks run, only a new spec is written at once.
func (w *Worker) saveIfDue(now time.Time) {
	if w.journal.isBusy() && now.Before(w.nextSave) {
		return
	}
	w.nextSave = now.Add(time.Second)
	if err := w.save(); err != nil {
		w.Log.Error("the journal on the disk is out of date", "error", err)
	}
}

// nextDueTime returns the time of the next retry or drift check, whichever comes first.
func (w *Worker) nextDueTime(now time.Time) time.Time {
	next := w.nextDriftCheck
	for _, r := range w.journal.Records {
		for _, f := range r.failures {
			if f.retryAt.After(now) && f.retryAt.Before(next) {
				next = f.retryAt
			}
		}
	}
	return next
}

// scheduleFetch starts to stage the most urgent config of a Module, or cancels a fetch that should not go on.
func (w *Worker) scheduleFetch(ctx context.Context, r *record, now time.Time) {
	configs := w.journal.configsToStage(r)
	var needed []string
	var next *v1beta1.ModuleConfig
	for _, config := range configs {
		needed = append(needed, config.Fingerprint())
		if next == nil && !r.isStaged(config) && r.mayTry(config.Fingerprint(), now) {
			next = config
		}
	}
	maps.DeleteFunc(r.staged, func(fingerprint string, _ *staged) bool { return !slices.Contains(needed, fingerprint) })

	if r.fetching == "" {
		if next != nil {
			w.startFetch(ctx, r, next)
		}
		return
	}
	// A repair of drift must not wait until the image of a replacement has been pulled.
	delaysRepair := r.Phase == phasePartial && r.Current.matches(next) && next.Fingerprint() != r.fetching
	if delaysRepair || !slices.Contains(needed, r.fetching) {
		r.cancelFetch()
	}
}

func (w *Worker) startFetch(ctx context.Context, r *record, config *v1beta1.ModuleConfig) {
	f := w.newFetch(r, config)
	ctx, cancel := context.WithCancel(ctx)
	r.fetching, r.cancelFetch = config.Fingerprint(), cancel
	w.tasks.Go(func() {
		defer cancel()
		s, err := w.stage(ctx, f)
		if err == nil {
			s.isChecked, err = w.checkReplacement(r, &f.config, s)
		}
		w.finish(func() {
			r.fetching = ""
			if ctx.Err() == nil {
				w.recordFetch(r, &f.config, s, err)
			}
		})
	})
}

// scheduleTask starts the most urgent task of a Module that is able to start.
func (w *Worker) scheduleTask(ctx context.Context, r *record, now time.Time) {
	// A deleted Module must not be reported as gone before its systemd unit is.
	if r.running != nil || r.Entry == nil && w.bootFiles.isRunning {
		return
	}
	for _, t := range w.journal.nextTasks(r) {
		isTaken := w.journal.isAnyTaskUsing(t.modules) || overlap(w.policies.modules, t.modules)
		if isTaken || !r.mayTry(t.failureKey, now) {
			continue
		}
		r.running = t
		w.tasks.Go(func() {
			w.runTask(ctx, r, t)
			w.finish(func() { r.running = nil })
		})
		return
	}
}

// isAnyTaskUsing reports whether a running task may insert or remove one of these kernel modules.
func (j *journal) isAnyTaskUsing(modules []string) bool {
	return slices.ContainsFunc(j.Records, func(r *record) bool {
		return r.running != nil && overlap(r.running.modules, modules)
	})
}

// runTask runs a task, and records its result.
func (w *Worker) runTask(ctx context.Context, r *record, t *task) {
	var err error
	var defaultReason string
	switch t.kind {
	case taskLoad:
		err, defaultReason = w.load(ctx, r, t), v1beta1.ReasonLoadFailed
	case taskUnload:
		err, defaultReason = w.unload(ctx, r), v1beta1.ReasonUnloadFailed
	case taskCleanUp:
		err, defaultReason = w.cleanUp(ctx, r), v1beta1.ReasonHostError
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// The task may have stopped halfway, or changed a kernel module that other Modules share.
	w.nextDriftCheck = time.Time{}
	if t.kind == taskUnload && ctx.Err() == nil {
		w.journal.recordUnload(r, err)
	}
	if err == nil {
		delete(r.failures, t.failureKey)
		return
	}
	if ctx.Err() != nil {
		return
	}
	f := r.recordFailure(t.failureKey, err, defaultReason)
	w.logFailure(r, f)
	if t.kind == taskLoad {
		// The next attempt stages the image again, because someone may have pushed a corrected one under the same tag.
		delete(r.staged, t.failureKey)
		if f.reason == v1beta1.ReasonLoadFailed && len(t.config.InTreeModules()) > 0 {
			f.waitAtLeast(minDisruptiveDelay)
		}
	}
}

func (w *Worker) logFailure(r *record, f *failure) {
	w.Log.Warn("failed", "module", r.Ref.String(), "reason", f.reason, "error", f.message)
}

// finish ends a task or a fetch: it runs change under the lock, and wakes the loop.
func (w *Worker) finish(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.needsSchedule = true
	signal(w.wakeLoop)
}

// startCollection removes the unused images in the background.
func (w *Worker) startCollection(now time.Time) {
	inUse := w.journal.imagesInUse()
	w.tasks.Go(func() {
		if err := w.Images.Collect(inUse, now); err != nil {
			w.Log.Warn("cannot remove unused images", "error", err)
		}
	})
}

func (j *journal) imagesInUse() []imagecache.Image {
	var images []imagecache.Image
	for _, r := range j.Records {
		for _, l := range []*load{r.Current, r.LastGood, r.Superseded} {
			if l != nil {
				images = append(images, l.Image)
			}
		}
		for _, f := range append([]fetched{r.Fetched}, r.Prepared...) {
			images = append(images, f.Image)
		}
		for _, s := range r.staged {
			images = append(images, s.image)
		}
	}
	return images
}

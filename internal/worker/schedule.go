package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

// schedule starts the tasks that are due, and returns when to look again. The lock is held.
func (w *Worker) schedule(ctx context.Context, now time.Time) time.Time {
	if !now.Before(w.nextDriftCheck) {
		w.checkDrift()
		w.nextDriftCheck = now.Add(driftInterval)
	}
	if err := w.save(); err != nil {
		w.Log.Error("the journal is behind", "error", err)
	}
	next := w.nextDriftCheck
	if w.Unmanaged {
		return next
	}
	for _, r := range w.journal.Records {
		w.scheduleFetch(ctx, r, now)
	}
	for _, r := range w.journal.Records {
		w.scheduleTask(ctx, r, now)
		for _, f := range r.failures {
			if f.retryAt.After(now) && f.retryAt.Before(next) {
				next = f.retryAt
			}
		}
	}
	if !now.Before(w.nextCollection) {
		w.nextCollection = now.Add(collectInterval)
		inUse := w.journal.imagesInUse()
		w.tasks.Go(func() {
			if err := w.Images.Collect(inUse, now); err != nil {
				w.Log.Warn("cannot remove spare images", "error", err)
			}
		})
	}
	return next
}

func (w *Worker) scheduleFetch(ctx context.Context, r *record, now time.Time) {
	configs := w.journal.toStage(r)
	wanted := func(fingerprint string) bool {
		return slices.ContainsFunc(configs, func(c *v1beta1.ModuleConfig) bool { return c.Fingerprint() == fingerprint })
	}
	maps.DeleteFunc(r.staged, func(fingerprint string, _ *staged) bool { return !wanted(fingerprint) })
	needed := slices.IndexFunc(configs, func(c *v1beta1.ModuleConfig) bool {
		return r.staged[c.Fingerprint()] == nil && r.mayTry(c.Fingerprint(), now)
	})
	if r.fetching != "" {
		// Repairing drift must not wait for the pull of a replacement.
		repairWaits := needed >= 0 && r.Current.is(configs[needed]) && r.Phase == partial && configs[needed].Fingerprint() != r.fetching
		if !wanted(r.fetching) || repairWaits {
			r.cancelFetch()
		}
		return
	}
	if needed < 0 {
		return
	}
	f := w.newFetch(r, configs[needed])
	fetchCtx, cancel := context.WithCancel(ctx)
	r.fetching, r.cancelFetch = f.config.Fingerprint(), cancel
	w.tasks.Go(func() {
		defer cancel()
		s, err := w.stage(fetchCtx, f)
		w.finish(func() {
			if r.fetching = ""; fetchCtx.Err() == nil {
				w.recordFetch(r, &f.config, s, err)
			}
		})
	})
}

func (w *Worker) scheduleTask(ctx context.Context, r *record, now time.Time) {
	if r.acting != nil {
		return
	}
	for _, t := range w.journal.nextTasks(r) {
		busy := slices.ContainsFunc(w.journal.Records, func(o *record) bool { return o.acting != nil && overlap(o.acting.touches, t.touches) })
		if busy || !r.mayTry(t.key, now) {
			continue
		}
		r.acting = t
		w.tasks.Go(func() {
			w.perform(ctx, r, t)
			w.finish(func() { r.acting = nil })
		})
		return
	}
}

func (w *Worker) perform(ctx context.Context, r *record, t *task) {
	var err error
	fallback := v1beta1.ReasonHostError
	switch t.step {
	case stepLoad:
		err, fallback = w.load(ctx, r, t), v1beta1.ReasonLoadFailed
	case stepUnload:
		err, fallback = w.unload(ctx, r), v1beta1.ReasonUnloadFailed
	case stepTidy:
		err = w.tidy(ctx, r)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		delete(r.failures, t.key)
	case ctx.Err() == nil:
		f := r.fail(t.key, err, fallback)
		w.Log.Warn("failed", "module", r.Ref.String(), "reason", f.reason, "error", f.message)
		if t.step == stepLoad {
			delete(r.staged, t.key) // the tag may have been repaired by the next try
			if f.reason == v1beta1.ReasonLoadFailed && len(t.config.InTreeModules()) > 0 {
				f.postpone(firstDisruptiveDelay)
			}
		}
	}
	// A task may have changed what other Modules share, or have stopped halfway.
	w.nextDriftCheck = time.Time{}
}

// finish ends a task. Until the loop has looked again, the worker does not count as idle.
func (w *Worker) finish(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.unscheduled = true
	signal(w.wake)
}

func (j *journal) imagesInUse() []imagecache.Image {
	var images []imagecache.Image
	for _, r := range j.Records {
		for _, l := range []*load{r.Current, r.Good} {
			if l != nil {
				images = append(images, l.Image)
			}
		}
		images = append(images, r.Fetched.Image)
		for _, s := range r.staged {
			images = append(images, s.image)
		}
	}
	return images
}

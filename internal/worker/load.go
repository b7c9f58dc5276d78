package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// temporaryFailureGrace is how long the worker retries a replacement whose failure may be temporary, before it falls
// back. The node has no driver during that time.
const temporaryFailureGrace = time.Minute

// load puts a staged config into the kernel. If that fails, and an earlier config has worked, load marks the new one
// as bad. The loop then loads the earlier one again.
func (w *Worker) load(ctx context.Context, r *record, t *task) error {
	err := w.tryLoad(ctx, r, t)
	if err == nil || ctx.Err() != nil {
		return err
	}
	_ = w.updateJournal(func() {
		if w.journal.shouldFallBack(r, t.config, err) {
			message := statusmsg.Clip(err.Error(), maxMessageLength)
			r.BadConfig = badConfig{Fingerprint: t.config.Fingerprint(), LoadError: message}
		}
	})
	return err
}

// shouldFallBack reports whether the worker should give up on a config whose load has just failed.
func (j *journal) shouldFallBack(r *record, config *v1beta1.ModuleConfig, err error) bool {
	// A conflict ends when the other Module is replaced too, and a full disk says nothing about the config.
	reason := statusmsg.ReasonOf(err, v1beta1.ReasonLoadFailed)
	mayBeTemporary := reason == v1beta1.ReasonModuleConflict || reason == v1beta1.ReasonHostError
	if reason == v1beta1.ReasonUnloading {
		return false // The load has not been tried, and the fallback would have to wait too.
	}
	earlier := r.failureOf(config)
	hasLasted := earlier != nil && !earlier.inStaging && time.Since(earlier.since) >= temporaryFailureGrace
	if mayBeTemporary && !hasLasted {
		return false
	}
	isDesired := r.Entry != nil && r.Entry.Config.Fingerprint() == config.Fingerprint()
	return isDesired && j.fallback(r, config) != nil
}

// tryLoad makes one attempt. If the attempt fails, tryLoad removes the kernel modules that it has inserted.
func (w *Worker) tryLoad(ctx context.Context, r *record, t *task) error {
	started := time.Now()
	prepared, err := w.Kernel.Prepare(ctx, t.staged.image.Root, &t.config.Modprobe)
	if err != nil {
		return err
	}
	defer prepared.Close()
	l := &load{Config: *t.config, Image: t.staged.image}
	plan, err := w.planLoad(r, t.config, prepared.Parts, false)
	if err != nil {
		return err
	}
	isRepair, err := w.beginLoad(r, l, plan)
	if err != nil {
		return err
	}

	prepared.Unfinished = unfinishedNames(plan.parts)
	ignored, err := w.applyLoad(ctx, r, l, prepared, &plan.obstacles)
	if err != nil {
		_ = w.updateJournal(func() { r.Phase = phasePartial })
		// A failed repair leaves the remaining modules, because they were working. A stopping worker unloads nothing.
		if !isRepair && ctx.Err() == nil {
			err = errors.Join(err, w.removeFailedLoad(r, prepared))
		}
		return err
	}
	w.Log.Info("loaded", "module", r.Ref.String(), "image", t.config.ContainerImage, "digest", l.Image.Digest)
	loadTime := time.Since(started)
	hasSurvived := !w.isAtBoot || watchSuspect(ctx, t)
	_ = w.updateJournal(func() {
		l.Ignored = slices.Concat(prepared.Notes, ignored)
		l.PullTime, l.LoadTime = t.staged.pullTime, loadTime
		l.setOwned(plan.takenOver, true)
		t.staged.pullTime = 0 // If this image is loaded again, that load has had no pull.
		if !r.LastGood.matches(&l.Config) {
			r.Superseded = r.LastGood
		}
		r.completeLoad(l)
		if hasSurvived {
			r.markSurvived()
		}
		w.journal.retryDependants(r)
	})
	if err := w.restoreDisplaced(ctx); err != nil {
		w.Log.Warn("cannot restore a module of the host", "error", err)
	}
	return nil
}

// beginLoad makes l the current load, and writes everything that the load will do into the journal.
// It returns whether the load repairs drift.
func (w *Worker) beginLoad(r *record, l *load, plan *loadPlan) (isRepair bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !l.matches(w.journal.target(r)) {
		return false, statusmsg.Errorf(v1beta1.ReasonHostError, "the load was canceled, because the spec changed")
	}
	l.Parts = plan.parts
	l.setOwned(plan.takenOver, false)
	if r.LastGood.matches(&l.Config) {
		l.Item = r.LastGood.Item
	}
	if r.Current != nil {
		l.Time = r.Current.Time
	}
	r.refreshFromEntry(l)

	before, displacedBefore := *r, w.journal.Displaced
	r.Current, r.Phase, r.releasing = l, phaseLoading, false
	r.Reserved = slices.Concat(r.Reserved, l.moduleNames())
	slices.Sort(r.Reserved)
	r.Reserved = slices.Compact(r.Reserved)
	r.Firmware = r.Firmware || l.Config.Modprobe.FirmwareDir() != ""
	for _, d := range plan.toRemove {
		if !slices.Contains(w.journal.Displaced, d) {
			w.journal.Displaced = append(w.journal.Displaced, d)
		}
	}
	if err := w.save(); err != nil {
		// The load does not start, so the journal in memory must not say that it has.
		r.Current, r.Phase, r.Reserved, r.Firmware = before.Current, before.Phase, before.Reserved, before.Firmware
		w.journal.Displaced = displacedBefore
		return false, err
	}
	return r.Drift != "", nil
}

// applyLoad makes the changes that beginLoad has recorded.
func (w *Worker) applyLoad(
	ctx context.Context, r *record, l *load, prepared *kernel.PreparedLoad, obstacles *removal,
) (ignored []string, err error) {
	if err := w.prepareNode(r, l, obstacles); err != nil {
		// Nothing has been inserted, so a module that was to be replaced is still the host's.
		_ = w.updateJournal(func() { l.setOwned(obstacles.names(), false) })
		return nil, err
	}
	return w.insert(ctx, l, prepared)
}

// prepareNode installs a load's firmware, and removes the host's modules that are in its way.
func (w *Worker) prepareNode(r *record, l *load, obstacles *removal) error {
	if err := w.updateFirmware(r, l); err != nil {
		return statusmsg.Errorf(statusmsg.ReasonOf(err, v1beta1.ReasonHostError), "firmware: %w", err)
	}
	if err := w.remove(obstacles); err != nil {
		return statusmsg.Errorf(v1beta1.ReasonInTreeModuleInUse, "the host's %w", err)
	}
	return nil
}

func unfinishedNames(parts []part) []string {
	var names []string
	for _, p := range parts {
		if p.Unfinished {
			names = append(names, p.Name)
		}
	}
	return names
}

func (l *load) markFinished() {
	for i := range l.Parts {
		l.Parts[i].Unfinished = false
	}
}

func (l *load) setOwned(names []string, owned bool) {
	for _, name := range names {
		if p := l.part(name); p != nil {
			p.Owned = owned
		}
	}
}

// insert runs a load, and then checks that the kernel has the modules.
func (w *Worker) insert(ctx context.Context, l *load, prepared *kernel.PreparedLoad) (ignored []string, err error) {
	ignored, err = w.Kernel.Load(ctx, prepared)
	if err != nil {
		return nil, err
	}
	residents, err := w.Kernel.Residents()
	if err != nil {
		return nil, err
	}
	if difference := w.differenceFromKernel(l, residents); difference != "" {
		return nil, fmt.Errorf("modprobe reported success, but %s", difference)
	}
	return ignored, nil
}

// updateFirmware installs a load's firmware. If the load has none, it removes that of the Module's previous load.
func (w *Worker) updateFirmware(r *record, l *load) error {
	w.mu.Lock()
	hasFirmware, dir, imageRoot := r.Firmware, l.Config.Modprobe.FirmwareDir(), l.Image.Root
	w.mu.Unlock()
	switch {
	case dir != "":
		return w.Host.InstallFirmware(r.Ref, imageRoot, dir)
	case hasFirmware:
		return w.Host.RemoveFirmware(r.Ref)
	}
	return nil
}

// completeLoad records that the current load, l, has succeeded.
func (r *record) completeLoad(l *load) {
	l.Time, l.RepairedDrift = timeAfter(r.LastGood), r.Drift
	r.Phase, r.LastGood, r.Drift, r.Reserved = phaseLoaded, l, "", l.moduleNames()
	r.Removing, r.unloadHangs = false, false
	l.markFinished()
	// What was staged before this load has to be staged again, to be checked as its replacement.
	maps.DeleteFunc(r.staged, func(_ string, s *staged) bool { return !s.isChecked })
}

// retryDependants makes the Modules that depend on r try again at once, because they may have failed only with the
// previous load of r.
func (j *journal) retryDependants(r *record) {
	for _, other := range j.Records {
		if other.Entry != nil && slices.Contains(other.Entry.DependsOn, r.Ref) {
			other.retryNow()
		}
	}
}

// timeAfter returns the time to report for a new load. The API stores whole seconds, and the hooks recognize a new
// load by its time, so the result is always at least a second after that of the previous load.
func timeAfter(previous *load) metav1.Time {
	now := time.Now().Truncate(time.Second)
	if previous != nil && !now.After(previous.Time.Time) {
		now = previous.Time.Add(time.Second)
	}
	return metav1.NewTime(now)
}

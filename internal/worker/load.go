package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// load puts a staged config into the kernel. If that fails, it takes out what went in.
func (w *Worker) load(ctx context.Context, r *record, t *task) error {
	err := w.tryLoad(ctx, r, t)
	if err == nil || ctx.Err() != nil {
		return err
	}
	// A conflict passes when the other Module is replaced too, and a full disk says nothing about the config.
	why := statusmsg.ReasonOf(err, v1beta1.ReasonLoadFailed)
	mayPass := why == v1beta1.ReasonModuleConflict || why == v1beta1.ReasonHostError
	_ = w.locked(func() {
		if f := r.failures[t.key]; mayPass && (f == nil || f.inStaging || time.Since(f.since) < swapPatience) {
			return
		}
		if w.journal.wayBack(r, t.config) != nil && r.Entry != nil && r.Entry.Config.Fingerprint() == t.key {
			r.Trouble = trouble{Fingerprint: t.key, Refusal: statusmsg.Clip(err.Error(), maxMessageLength)}
		}
	})
	return err
}

func (w *Worker) tryLoad(ctx context.Context, r *record, t *task) error {
	started := time.Now()
	driver, err := w.Kernel.Prepare(ctx, t.staged.image.Root, &t.config.Modprobe)
	if err != nil {
		return err
	}
	defer driver.Close()
	l := &load{Config: *t.config, Image: t.staged.image}
	evict, isRepair, err := w.begin(r, l, driver)
	if err != nil {
		return err
	}

	ignored, err := w.insert(ctx, r, l, driver, evict)
	if err != nil {
		_ = w.locked(func() { r.Phase = partial })
		// What a repair finds in the kernel was working, and a stopping worker unloads nothing.
		if !isRepair && ctx.Err() == nil {
			err = errors.Join(err, w.removeParts(r))
		}
		return err
	}
	w.Log.Info("loaded", "module", r.Ref.String(), "image", t.config.ContainerImage, "digest", l.Image.Digest)
	// The kernel has the module whether or not the disk takes the news. The loop writes it again.
	_ = w.locked(func() {
		l.Time, l.Ignored, l.RepairedDrift = loadTime(r.Good), slices.Concat(driver.Notes, ignored), r.Drift
		l.PullTime, l.LoadTime, t.staged.pullTime = t.staged.pullTime, time.Since(started), 0
		r.Phase, r.Good, r.Drift, r.Claims = loaded, l, "", l.touches()
		if r.Trouble.Fingerprint == t.key {
			r.Trouble = trouble{}
		}
	})
	if err := w.putBack(ctx); err != nil {
		w.Log.Warn("cannot put back a module of the host", "error", err)
	}
	return nil
}

// begin claims the load's kernel modules, and writes down all that it is about to do.
func (w *Worker) begin(r *record, l *load, driver *kernel.Driver) (evict []displaced, isRepair bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !l.is(w.journal.target(r)) {
		return nil, false, statusmsg.Errorf(v1beta1.ReasonHostError, "the load is no longer wanted")
	}
	room, err := w.journal.makeRoom(r, &l.Config, driver.Parts, w.Kernel, false)
	if err != nil {
		return nil, false, err
	}
	l.Parts = room.parts
	if r.Good.is(&l.Config) {
		l.Item = r.Good.Item
	}
	if r.Current != nil {
		l.Time = r.Current.Time
	}
	r.refresh(l)

	current, phase, claims, firmware, wasDisplaced := r.Current, r.Phase, r.Claims, r.Firmware, w.journal.Displaced
	r.Current, r.Phase, r.releasing = l, loading, false
	r.Claims = slices.Compact(slices.Sorted(slices.Values(slices.Concat(claims, l.touches()))))
	r.Firmware = firmware || l.Config.Modprobe.FirmwareDir() != ""
	for _, d := range room.evict {
		if !slices.Contains(w.journal.Displaced, d) {
			w.journal.Displaced = append(w.journal.Displaced, d)
		}
	}
	if err := w.save(); err != nil {
		r.Current, r.Phase, r.Claims, r.Firmware, w.journal.Displaced = current, phase, claims, firmware, wasDisplaced
		return nil, false, err
	}
	return room.evict, r.Drift != "", nil
}

// insert makes the changes that begin wrote down, and then asks the kernel whether they took.
func (w *Worker) insert(ctx context.Context, r *record, l *load, driver *kernel.Driver, evict []displaced) (ignored []string, err error) {
	w.mu.Lock()
	firmware, dir, image := r.Firmware, l.Config.Modprobe.FirmwareDir(), l.Image.Root
	w.mu.Unlock()
	if dir != "" {
		err = w.Host.InstallFirmware(r.Ref, image, dir)
	} else if firmware {
		err = w.Host.RemoveFirmware(r.Ref)
	}
	if err != nil {
		return nil, statusmsg.Errorf(statusmsg.ReasonOf(err, v1beta1.ReasonHostError), "firmware: %w", err)
	}
	for _, d := range evict {
		if err := w.Kernel.Remove(d.Name); err != nil && d.Name == d.Cause {
			return nil, statusmsg.Errorf(v1beta1.ReasonInTreeModuleInUse, "the host's %w", err)
		}
	}
	if ignored, err = w.Kernel.Load(ctx, driver); err != nil {
		return nil, err
	}
	residents, err := w.Kernel.Residents()
	if err != nil {
		return nil, err
	}
	if difference := w.compare(l, residents); difference != "" {
		return nil, fmt.Errorf("modprobe reported success, but %s", difference)
	}
	return ignored, nil
}

// loadTime is later than the last load's, although the API keeps whole seconds only.
func loadTime(previous *load) metav1.Time {
	now := time.Now().Truncate(time.Second)
	if previous != nil && !now.After(previous.Time.Time) {
		now = previous.Time.Add(time.Second)
	}
	return metav1.NewTime(now)
}

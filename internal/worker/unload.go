package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// maxRestoreTries keeps a module of the host that will not load again from holding a deletion for ever.
const maxRestoreTries = 3

// unload takes a Module's current load out of the kernel. It needs neither the registry nor the image.
func (w *Worker) unload(ctx context.Context, r *record) error {
	w.mu.Lock()
	l := *r.Current
	// A replacement that cannot be written down cannot be loaded, and the node would be left with neither.
	if err := w.save(); err != nil && r.Entry != nil {
		w.mu.Unlock()
		return err
	}
	// The user's own modprobe line removes all that it can, and so is for when nothing has to stay.
	ownLine := r.Phase == loaded && !slices.ContainsFunc(l.Parts, func(p part) bool {
		sharer, _ := w.journal.sharer(r, p.Name)
		return !p.Owned || sharer != nil
	})
	w.mu.Unlock()

	if _, custom := modprobe.UnloadLine(&l.Config.Modprobe); custom && ownLine && (l.Config.ContainerImage == "" || w.Images.Has(l.Image)) {
		driver, err := w.Kernel.Prepare(ctx, l.Image.Root, &l.Config.Modprobe)
		if err == nil {
			err = w.Kernel.Unload(ctx, driver)
			driver.Close()
		}
		if err != nil {
			w.Log.Warn("the unload arguments failed; removing the modules by name", "module", r.Ref.String(), "error", err)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := w.removeParts(r); err != nil {
		return statusmsg.Errorf(v1beta1.ReasonUnloadFailed, "%w", err)
	}
	w.Log.Info("unloaded", "module", r.Ref.String())
	return nil
}

// removeParts removes the kernel modules that the current load put in and that no
// other Module wants. If one is in use, it removes none.
func (w *Worker) removeParts(r *record) error {
	residents, err := w.Kernel.Residents()
	if err != nil {
		return err
	}
	var required, incidental []string
	w.mu.Lock()
	for _, p := range slices.Backward(r.Current.Parts) {
		_, resident := residents[p.Name]
		switch sharer, theirs := w.journal.sharer(r, p.Name); {
		case !resident || !isOurs(&p, w.Kernel):
		case sharer != nil && (p.Incidental() || !theirs.Incidental()):
		case p.Incidental():
			incidental = append(incidental, p.Name)
		default:
			required = append(required, p.Name)
		}
	}
	w.mu.Unlock()

	if err := inUse(required, residents); err != nil {
		return err
	}
	for len(required) > 0 {
		// The reverse of the load's order, unless a holder is still in.
		next := max(0, slices.IndexFunc(required, func(name string) bool { return !overlap(residents[name].Holders, required) }))
		if err := w.Kernel.Remove(required[next]); err != nil {
			return err
		}
		required = slices.Delete(required, next, next+1)
	}
	for _, name := range incidental {
		_ = w.Kernel.Remove(name) // the host may have come to use it
	}
	// As after a load, the loop writes the journal again if this fails.
	_ = w.locked(func() { r.Current, r.Phase, r.Drift = nil, "", "" })
	return nil
}

// tidy undoes what a Module no longer needs on the host, and forgets a Module of which nothing is left.
func (w *Worker) tidy(ctx context.Context, r *record) error {
	var blacklist []string
	var blacklistChanges, release, firmware bool
	err := w.locked(func() {
		blacklist = r.wantedBlacklist()
		blacklistChanges = !slices.Equal(r.Blacklist, blacklist)
		release = r.Current == nil && (r.Entry == nil || w.journal.leftBehind(r))
		firmware = release && r.Firmware
		if blacklistChanges && len(blacklist) > 0 {
			// This equals no wanted list, so a worker that is cut off here writes or removes the file again.
			r.Blacklist = append(slices.Clone(r.Blacklist), "")
		}
		r.releasing = release
	})
	if err != nil && len(blacklist) > 0 {
		return err
	}
	if blacklistChanges {
		if err := w.Host.Blacklist(r.Ref, blacklist); err != nil {
			return err
		}
	}
	if firmware {
		if err := w.Host.RemoveFirmware(r.Ref); err != nil {
			return err
		}
	}
	if release || blacklistChanges {
		if err := w.putBack(ctx); err != nil {
			return err
		}
	}
	_ = w.locked(func() {
		r.Blacklist, r.releasing = blacklist, false
		if release {
			r.Claims, r.Firmware = nil, false
		}
		if release && r.Entry == nil && len(blacklist) == 0 {
			w.journal.Records = slices.DeleteFunc(w.journal.Records, func(other *record) bool { return other == r })
		}
	})
	return nil
}

// putBack loads the displaced modules of the host that no Module claims any longer.
func (w *Worker) putBack(ctx context.Context) error {
	w.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(w.journal.Displaced), func(d displaced) bool {
		return slices.ContainsFunc(w.journal.Records, func(r *record) bool {
			blacklisted := slices.ContainsFunc(r.wantedBlacklist(), func(name string) bool { return modprobe.Canonical(name) == d.Name })
			return blacklisted || !r.releasing && overlap(r.Claims, []string{d.Name, d.Cause})
		})
	})
	w.mu.Unlock()

	var errs error
	for _, d := range slices.Backward(due) {
		err := w.Kernel.Restore(ctx, d.Name)
		_ = w.locked(func() {
			if err != nil && w.restoreTries[d.Name] < maxRestoreTries-1 {
				w.restoreTries[d.Name]++
				errs = errors.Join(errs, statusmsg.Errorf(v1beta1.ReasonHostError, "putting back the host's module %s: %w", d.Name, err))
				return
			}
			if err != nil {
				w.Log.Error("giving up on putting back a module of the host", "name", d.Name, "error", err)
			}
			delete(w.restoreTries, d.Name)
			w.journal.Displaced = slices.DeleteFunc(w.journal.Displaced, func(other displaced) bool { return other == d })
		})
	}
	return errs
}

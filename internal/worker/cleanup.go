package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// maxRestoreAttempts limits the attempts to restore one of the host's modules. Without it, a module that no longer
// loads would block the deletion of a Module for ever.
const maxRestoreAttempts = 3

// unknownBlacklist is added to a record's Blacklist while the file is being written. No desired blacklist contains it,
// so if the worker is killed at that moment, the next worker writes or removes the file again.
const unknownBlacklist = ""

// cleanUpPlan says what one run of cleanUp does.
type cleanUpPlan struct {
	// blacklist is the desired blacklist. writeBlacklist is true if the file may differ from it.
	blacklist      []string
	writeBlacklist bool
	// release is true if the Module gives up its firmware and its reserved names.
	release        bool
	removeFirmware bool
}

// cleanUp updates a Module's blacklist, and undoes the changes to the node that the Module no longer needs.
// If nothing of a deleted Module is left, cleanUp removes its record.
func (w *Worker) cleanUp(ctx context.Context, r *record) error {
	var plan cleanUpPlan
	err := w.updateJournal(func() { plan = w.journal.beginCleanUp(r) })
	// The worker may undo a change even if the journal cannot be written, but it must not write a new blacklist.
	if err != nil && len(plan.blacklist) > 0 {
		return err
	}
	if err := w.applyCleanUp(ctx, r.Ref, plan); err != nil {
		return err
	}
	_ = w.updateJournal(func() { w.journal.completeCleanUp(r, plan) })
	return nil
}

func (j *journal) beginCleanUp(r *record) cleanUpPlan {
	plan := cleanUpPlan{blacklist: r.desiredBlacklist(), release: j.shouldRelease(r)}
	plan.writeBlacklist = !slices.Equal(r.Blacklist, plan.blacklist)
	plan.removeFirmware = plan.release && r.Firmware
	if plan.writeBlacklist && len(plan.blacklist) > 0 {
		r.Blacklist = append(slices.Clone(r.Blacklist), unknownBlacklist)
	}
	r.releasing = plan.release
	return plan
}

func (w *Worker) applyCleanUp(ctx context.Context, module v1beta1.ModuleRef, plan cleanUpPlan) error {
	if plan.writeBlacklist {
		if err := w.Host.Blacklist(module, plan.blacklist); err != nil {
			return err
		}
	}
	if plan.removeFirmware {
		if err := w.Host.RemoveFirmware(module); err != nil {
			return err
		}
	}
	if plan.release || plan.writeBlacklist {
		return w.restoreDisplaced(ctx)
	}
	return nil
}

func (j *journal) completeCleanUp(r *record, plan cleanUpPlan) {
	r.Blacklist, r.releasing = plan.blacklist, false
	if !plan.release {
		return
	}
	r.Reserved, r.Firmware = nil, false
	if r.Entry == nil && len(plan.blacklist) == 0 {
		j.Records = slices.DeleteFunc(j.Records, func(other *record) bool { return other == r })
	}
}

// restoreDisplaced loads again the host's modules that the worker has removed, unless a Module still excludes them.
// It forgets those that a policy denies.
func (w *Worker) restoreDisplaced(ctx context.Context) error {
	w.mu.Lock()
	toRestore := slices.DeleteFunc(slices.Clone(w.journal.Displaced), w.journal.isExcluded)
	w.mu.Unlock()

	var errs error
	for _, d := range slices.Backward(toRestore) {
		var err error
		if w.mayRestore(ctx, d.Name) {
			err = w.Kernel.Restore(ctx, d.Name)
		}
		_ = w.updateJournal(func() { errs = errors.Join(errs, w.recordRestore(d, err)) })
	}
	return errs
}

// isExcluded reports whether a Module still needs one of the host's modules to stay out of the kernel.
func (j *journal) isExcluded(d displaced) bool {
	isThisModule := func(name string) bool { return modprobe.Canonical(name) == d.Name }
	return slices.ContainsFunc(j.Records, func(r *record) bool {
		isReserved := !r.releasing && overlap(r.Reserved, []string{d.Name, d.Cause})
		return isReserved || slices.ContainsFunc(r.desiredBlacklist(), isThisModule)
	})
}

// recordRestore records the result of one attempt to restore a module. It returns an error if the worker should try
// again. The caller holds the lock.
func (w *Worker) recordRestore(d displaced, err error) error {
	if err != nil {
		w.restoreFailures[d.Name]++
		if w.restoreFailures[d.Name] < maxRestoreAttempts {
			return statusmsg.Errorf(v1beta1.ReasonHostError, "cannot load the host's module %s again: %w", d.Name, err)
		}
		w.Log.Error("giving up on restoring a module of the host", "name", d.Name, "error", err)
	}
	delete(w.restoreFailures, d.Name)
	w.journal.Displaced = slices.DeleteFunc(w.journal.Displaced, func(other displaced) bool { return other == d })
	return nil
}

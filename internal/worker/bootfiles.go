package worker

import (
	"cmp"
	"slices"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// This file keeps the two things on the node that all its Modules share: the systemd unit for loadAtBoot, and the file
// that asks kured for a reboot. A failure with either is reported, and affects no load.

// bootFilesInterval is how often the worker looks whether the files are still in place, or tries again.
const bootFilesInterval = time.Minute

// bootFiles says which of the files the node should have.
type bootFiles struct {
	unit, sentinel bool
}

type bootFilesProgress struct {
	isRunning bool
	// done is what the last run was asked for, and unitErr and sentinelErr are its results.
	done                 bootFiles
	unitErr, sentinelErr error
	// isSettled is true if the last run has removed both files. There is then nothing to look after.
	isSettled bool
	nextRun   time.Time
}

func (j *journal) desiredBootFiles() bootFiles {
	asksForReboot := func(r *record) bool {
		step := r.Entry.Step()
		isReboot := step == v1beta1.StepRebootRequested || step == v1beta1.StepRebooting
		return isReboot && r.Entry.Turn.Reboot.BootID == j.Boot.ID
	}
	return bootFiles{unit: len(j.loadedAtBoot()) > 0, sentinel: slices.ContainsFunc(j.Records, asksForReboot)}
}

// scheduleBootFiles starts to write or remove the files, if that is due. The caller holds the lock.
func (w *Worker) scheduleBootFiles(now time.Time) {
	p, desired := &w.bootFiles, w.journal.desiredBootFiles()
	if p.isRunning || desired == p.done && (p.isSettled || now.Before(p.nextRun)) {
		return
	}
	p.isRunning = true
	w.tasks.Go(func() {
		changeUnit := w.Boot.RemoveUnit
		if desired.unit {
			changeUnit = w.Boot.InstallUnit
		}
		result := bootFilesProgress{done: desired, unitErr: changeUnit(), nextRun: now.Add(bootFilesInterval)}
		result.sentinelErr = w.Boot.RequestReboot(desired.sentinel)
		w.finish(func() { w.recordBootFiles(result) })
	})
}

func (w *Worker) recordBootFiles(result bootFilesProgress) {
	err := cmp.Or(result.unitErr, result.sentinelErr)
	if err != nil && messageOf(err) != messageOf(cmp.Or(w.bootFiles.unitErr, w.bootFiles.sentinelErr)) {
		w.Log.Warn("cannot prepare the node's next boot", "error", err)
	}
	result.isSettled = result.done == bootFiles{} && err == nil
	w.bootFiles = result
	w.journal.HasUnit = result.done.unit && result.unitErr == nil
	w.journal.UnitDidNotRun = w.journal.UnitDidNotRun && w.journal.HasUnit
}

// withdrawSentinel is called when the worker stops. If no worker comes after it, as when kernel-modules is disabled,
// nothing would load the modules after the reboot. The next worker writes the file again.
func (w *Worker) withdrawSentinel() {
	if err := w.Boot.RequestReboot(false); err != nil {
		w.Log.Warn("cannot withdraw the request for a reboot", "error", err)
	}
}

// unitProblem says why the Modules that have loadAtBoot are not loaded at boot, or returns "".
func (w *Worker) unitProblem() string {
	if w.journal.UnitDidNotRun {
		return "the systemd unit has not run in this boot; on the node, run journalctl -b -u d8-kernel-modules"
	}
	return messageOf(w.bootFiles.unitErr)
}

// messageOf returns "" if err is nil.
func messageOf(err error) string {
	if err == nil {
		return ""
	}
	return statusmsg.Clip(err.Error(), maxMessageLength)
}

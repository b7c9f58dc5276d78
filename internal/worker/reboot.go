package worker

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// This file brings the journal that an earlier worker has left up to date, and counts the crashes of the node.

// maxCrashes is the number of times that a config may crash the node. After that, the worker stops loading it.
const maxCrashes = 2

// resume updates the journal for a worker that starts in the given boot.
func (j *journal) resume(boot kernel.Boot, wentDownEarly bool) {
	if j.Boot != boot {
		j.blameForCrash(wentDownEarly)
		j.resetAfterReboot(boot)
		return
	}
	for _, r := range j.Records {
		if r.Phase == phaseLoading {
			r.Phase = phasePartial
		}
	}
}

// blameForCrash counts a crash for each load that was running when the previous boot ended. If the node went down just
// after the loads at boot, any of those may be the cause. But if one of them was a suspect already, the node was
// watching that one.
func (j *journal) blameForCrash(wentDownEarly bool) {
	hadSuspect := slices.ContainsFunc(j.Records, (*record).isSuspect)
	for _, r := range j.Records {
		switch {
		case wentDownEarly && r.Current != nil && (r.isSuspect() || !hadSuspect):
			r.countCrash()
		case wentDownEarly:
		case r.Phase == phaseLoading:
			r.countCrash()
		default:
			r.markSurvived()
		}
	}
}

// isSuspect reports whether the current load may have crashed the node before.
func (r *record) isSuspect() bool {
	return r.Current != nil && r.BadConfig.Crashes > 0 && r.BadConfig.Fingerprint == r.Current.Config.Fingerprint()
}

func (j *journal) resetAfterReboot(boot kernel.Boot) {
	if j.Boot.Release != boot.Release {
		j.PreviousRelease = j.Boot.Release
	}
	j.Boot, j.SawSpec, j.Displaced, j.LeftBehind = boot, false, nil, nil
	j.UnitDidNotRun = j.HasUnit // until the unit says otherwise
	for _, r := range j.Records {
		r.Current, r.Phase, r.Drift, r.Reserved = nil, "", "", nil
		r.Removing, r.FailedSwap = false, failedSwap{}
		r.moveToKernel(boot.Release)
		// If the blacklist has kept a module from loading, the worker later restores it as if it had removed it.
		for _, name := range r.Blacklist {
			if name != unknownBlacklist {
				canonical := modprobe.Canonical(name)
				j.Displaced = append(j.Displaced, displaced{Name: canonical, Cause: canonical})
			}
		}
	}
}

// moveToKernel takes the entry's config for the kernel that the node has booted. The image for the kernel that it has
// left stays prepared, because the node may go back to that one.
func (r *record) moveToKernel(release string) {
	moved := r.Entry.OnKernel(release)
	if moved == r.Entry {
		return
	}
	if r.Fetched.Fingerprint != "" {
		r.setPrepared(r.Fetched)
	}
	if r.LastGood != nil {
		r.setPrepared(fetched{Fingerprint: r.LastGood.Config.Fingerprint(), Image: r.LastGood.Image})
	}
	r.setEntry(moved)
}

// countCrash records that the current load may have taken the node down.
func (r *record) countCrash() {
	if r.Superseded != nil {
		r.LastGood, r.Superseded = r.Superseded, nil
	}
	fingerprint := r.Current.Config.Fingerprint()
	switch {
	case r.BadConfig.Fingerprint == fingerprint:
		r.BadConfig.Crashes++
	case r.isBlocked():
		r.LastGood = nil // The load was the fallback, so that is not safe either.
	default:
		r.BadConfig = badConfig{Fingerprint: fingerprint, Crashes: 1}
	}
}

// markSurvived records that the node has survived the current load, if that is complete.
func (r *record) markSurvived() {
	if r.Phase != phaseLoaded {
		return
	}
	r.Superseded = nil
	if r.BadConfig.Fingerprint == r.Current.Config.Fingerprint() {
		r.BadConfig = badConfig{}
	}
}

package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// This file fetches the images for the kernels that the node has installed and is not running, and checks each against
// its kernel's files. It changes nothing in the running kernel.

// maxNewerKernels is how many of the newest kernels the worker reports. Each may cost every Module a build and a pull.
const maxNewerKernels = 3

// maxImageMessages is how many failures are reported with their whole message. That keeps the NMC small.
const maxImageMessages = 32

// scheduleOtherKernels starts to prepare one of a Module's configs, or cancels one that is no longer needed.
// The caller holds the lock.
func (w *Worker) scheduleOtherKernels(ctx context.Context, r *record, now time.Time) {
	if r.ahead.fetching != "" {
		if !r.hasOtherConfig(r.ahead.fetching) {
			r.ahead.cancelFetch()
		}
		return
	}
	if r.Entry == nil || r.fetching != "" || r.running != nil {
		return
	}
	for i := range r.Entry.OtherKernels {
		config := &r.Entry.OtherKernels[i].Config
		release := w.installedRelease(config)
		if release != "" && !r.ahead.isStaged(config) && r.ahead.mayTry(config.Fingerprint(), now) {
			w.startPreparing(ctx, r, config, release)
			return
		}
	}
}

// installedRelease returns the release of the kernel that a config is for, or "" if the node does not have it.
func (w *Worker) installedRelease(config *v1beta1.ModuleConfig) string {
	for _, release := range w.installed {
		if v1beta1.KernelVersion(release) == config.KernelVersion {
			return release
		}
	}
	return ""
}

func (w *Worker) startPreparing(ctx context.Context, r *record, config *v1beta1.ModuleConfig, release string) {
	f := &fetch{config: *config, otherRelease: release}
	f.request = imagecache.RequestFor(config, release, r.Entry.PullSecret)
	f.known, _ = r.preparedImage(config)
	var needed []string
	if r.Current != nil {
		for _, p := range r.Current.Parts {
			needed = append(needed, p.Name)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	r.ahead.fetching, r.ahead.cancelFetch = config.Fingerprint(), cancel
	w.tasks.Go(func() {
		defer cancel()
		s, err := w.stage(ctx, f)
		if err == nil {
			// A dependency that the running kernel provides may be in a package that the other one still lacks.
			err = cmp.Or(checkSignatures(s), checkDependencies(s, needed))
		}
		w.finish(func() {
			r.ahead.fetching = ""
			if ctx.Err() == nil {
				w.recordPreparation(r, &f.config, s, err)
			}
		})
	})
}

func (w *Worker) recordPreparation(r *record, config *v1beta1.ModuleConfig, s *staged, err error) {
	fingerprint := config.Fingerprint()
	if err == nil {
		err = w.journal.checkNotDenied(s)
	}
	if err != nil {
		// The next attempt fetches the image again, because someone may have pushed a corrected one under the same tag.
		r.Prepared = slices.DeleteFunc(r.Prepared, func(f fetched) bool { return f.Fingerprint == fingerprint })
		f := r.ahead.recordFailure(fingerprint, err, v1beta1.ReasonHostError)
		w.Log.Warn("cannot prepare for another kernel",
			"module", r.Ref.String(), "kernel", config.KernelVersion, "reason", f.reason, "error", f.message)
		return
	}
	delete(r.ahead.failures, fingerprint)
	if r.ahead.staged == nil {
		r.ahead.staged = map[string]*staged{}
	}
	r.ahead.staged[fingerprint] = s
	r.setPrepared(fetched{Fingerprint: fingerprint, Image: s.image})
	w.nextSave = time.Time{}
}

func (r *record) setPrepared(image fetched) {
	r.Prepared = slices.DeleteFunc(r.Prepared, func(f fetched) bool { return f.Fingerprint == image.Fingerprint })
	r.Prepared = append(r.Prepared, image)
}

// preparedImage returns the image that was prepared for a config. It is empty if the config has no image.
func (r *record) preparedImage(config *v1beta1.ModuleConfig) (image imagecache.Image, isPrepared bool) {
	for _, f := range r.Prepared {
		if f.Fingerprint == config.Fingerprint() {
			return f.Image, true
		}
	}
	return imagecache.Image{}, false
}

func (r *record) hasOtherConfig(fingerprint string) bool {
	return r.Entry != nil && slices.ContainsFunc(r.Entry.OtherKernels, func(c v1beta1.KernelConfig) bool {
		return c.Config.Fingerprint() == fingerprint
	})
}

// forgetUnneededImages drops what was prepared for the configs that the entry no longer has.
func (r *record) forgetUnneededImages() {
	r.Prepared = slices.DeleteFunc(r.Prepared, func(f fetched) bool {
		return r.Entry == nil || !hasConfig(r.Entry, f.Fingerprint) && !r.hasOtherConfig(f.Fingerprint)
	})
	maps.DeleteFunc(r.ahead.staged, func(key string, _ *staged) bool { return !r.hasOtherConfig(key) })
	maps.DeleteFunc(r.ahead.failures, func(key string, _ *failure) bool { return !r.hasOtherConfig(key) })
}

// nextBoot returns that part of the status. The caller holds the lock.
func (w *Worker) nextBoot() v1beta1.NextBoot {
	j := &w.journal
	newer := kernel.NewerThan(j.Boot.Release, w.installed)
	next := v1beta1.NextBoot{NewerKernels: newer[max(len(newer)-maxNewerKernels, 0):]}
	for _, r := range j.Records {
		next.Images = append(next.Images, r.explainOtherKernels()...)
	}
	shortenMessages(next.Images)
	desired := j.desiredBootFiles()
	if desired.sentinel {
		next.SentinelProblem = messageOf(w.bootFiles.sentinelErr)
	}
	if !desired.unit {
		return next
	}
	next.UnitProblem = w.unitProblem()
	next.InstallingUnit = !j.HasUnit && next.UnitProblem == "" && !w.Unmanaged
	if slices.Contains(w.installed, j.PreviousRelease) && !slices.Contains(newer, j.PreviousRelease) {
		next.PreviousKernel = j.PreviousRelease
	}
	return next
}

func shortenMessages(images []v1beta1.PendingModule) {
	messages := 0
	for i := range images {
		if images[i].Message != "" {
			messages++
		}
		if images[i].Message != "" && messages > maxImageMessages {
			images[i].Message = "see the worker's log"
		}
	}
}

// explainOtherKernels says how far each config has come. What the journal has as prepared counts as staged even while
// a restarted worker checks it again, so a restart does not change the status.
func (r *record) explainOtherKernels() []v1beta1.PendingModule {
	if r.Entry == nil {
		return nil
	}
	var items []v1beta1.PendingModule
	for i := range r.Entry.OtherKernels {
		config := &r.Entry.OtherKernels[i].Config
		why := explanation{v1beta1.ReasonLoading, "the image is being fetched and checked"}
		if _, isPrepared := r.preparedImage(config); isPrepared {
			why = explanation{reason: v1beta1.ReasonStaged}
		} else if f := r.ahead.failureOf(config); f != nil {
			why = f.explain()
		}
		items = append(items, v1beta1.PendingModule{
			ModuleRef: r.Ref, Fingerprint: config.Fingerprint(), Reason: why.reason, Message: why.message,
		})
	}
	return items
}

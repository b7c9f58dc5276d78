package images

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Sighting is what a registry has under a name.
type Sighting struct {
	Digest string
	// Origin is zero for an image that was made elsewhere.
	Origin v1beta1.ImageOrigin
}

// Situation is what a decision goes by.
type Situation struct {
	Now      time.Time
	Settings *Settings
	// Jobs must have been read before the registry is asked, or a Job could finish unseen in between.
	Jobs []*batchv1.Job
	// Others are the wants that may hold the image's name.
	Others []*Want
	// Look asks the registry. Its errors are those of the package registry.
	Look func(oci.Location) (Sighting, error)
}

// Decision is the state of an image, and what to do for it.
type Decision struct {
	Status v1beta1.ImageStatus
	// Start is a Job to create.
	Start *Step
	// Running is the Job that is at work, and Outdated says that it has to make way for one that is set up otherwise.
	Running  *batchv1.Job
	Outdated bool
}

// A retry waits firstDelay, and twice as long after each further failure.
const (
	firstDelay = 10 * time.Second
	maxDelay   = 30 * time.Minute
)

// Passed is the state of a trial whose Jobs have all succeeded.
const Passed = "Passed"

// Decide returns the next thing to do for a want.
func (s *Situation) Decide(w *Want) Decision {
	if w.Unread != nil {
		return *w.is(v1beta1.ReasonBuildFailed, "%v", w.Unread)
	}
	// The registry has nothing new to say while a Job runs, or waits for its next try.
	for _, stage := range w.stages() {
		if d := s.wait(w, stage, false); d != nil {
			return *d
		}
	}

	found, err := s.Look(w.Final())
	// An image that was made elsewhere stands for the recipe that it was first found under.
	origin := cmp.Or(found.Origin, w.Recorded.Origin, w.Origin())
	if sign := w.Match.Recipe.Sign; sign != nil && sign.UnsignedImage == w.Recorded.Image {
		origin.Sign = found.Origin.Sign // unless it is the very image to sign
	}
	switch {
	case errors.Is(err, oci.ErrAbsent):
		gone := *w
		gone.Recorded.Digest, gone.Recorded.Origin = "", v1beta1.ImageOrigin{}
		w, origin = &gone, v1beta1.ImageOrigin{}
	case err != nil:
		return w.unknown(err)
	case w.Accepts(origin):
		return Decision{Status: v1beta1.ImageStatus{ImageKey: w.Recorded.ImageKey, State: v1beta1.ImageReady, Digest: found.Digest, Origin: origin}}
	}

	if d := s.obstacle(w); d != nil {
		return *d
	}
	recipe, built := w.Match.Recipe, w.Origin().Build
	switch {
	case recipe.Build == nil:
		return s.start(w, Step{Stage: Sign, From: &oci.Location{Image: recipe.Sign.UnsignedImage, TLS: ptr.Deref(recipe.Sign.UnsignedImageRegistryTLS, w.Final().TLS)}})
	case recipe.Sign == nil:
		return s.start(w, Step{Stage: Build})
	case origin.Build == built:
		return s.start(w, Step{Stage: Sign, From: new(Pinned(w.Final(), found.Digest))})
	case w.Trial:
		if d := s.start(w, Step{Stage: Build}); d.Status.State != Passed {
			return d
		}
		return s.start(w, Step{Stage: Sign})
	}
	switch unsigned, err := s.Look(w.Unsigned()); {
	case err == nil && unsigned.Origin.Build == built:
		return s.start(w, Step{Stage: Sign, From: new(Pinned(w.Unsigned(), unsigned.Digest))})
	case err != nil && !errors.Is(err, oci.ErrAbsent):
		return w.unknown(err)
	}
	return s.start(w, Step{Stage: Build})
}

// obstacle says why an image that has to be made cannot be.
func (s *Situation) obstacle(w *Want) *Decision {
	recipe := w.Match.Recipe
	switch rival := w.Rival(s.Others); {
	case len(w.stages()) == 0:
		return w.is(v1beta1.ReasonImagePullFailed, "%v", oci.ErrAbsent)
	case s.Settings.Spoke:
		return w.is(w.stages()[0].Failed(), "a cluster whose role is Spoke builds and signs nothing; do that on the hub")
	case recipe.Build == nil && recipe.Sign.UnsignedImage == "":
		return w.is(v1beta1.ReasonSignFailed, "there is nothing to sign: set sign.unsignedImage, or build")
	case strings.Contains(w.Recorded.Image, "@"):
		return w.is(w.stages()[0].Failed(), "an image that is named by its digest cannot be made; name it by a tag")
	case rival != nil:
		return w.is(v1beta1.ReasonImageConflict, "the name is taken by another build, for kernel %s on %s of Module %s; put ${KERNEL_FULL_VERSION} in it, and give each architecture and each recipe its own",
			rival.Recorded.Kernel, rival.Recorded.Architecture, rival.Module)
	}
	return nil
}

func (s *Situation) start(w *Want, step Step) Decision {
	last := Last(s.Jobs, w.Namespace, w.Key(step.Stage))
	if w.Trial && last != nil && HasSucceeded(last) {
		var notes string
		for _, stage := range w.stages() {
			if job := Last(s.Jobs, w.Namespace, w.Key(stage)); job != nil {
				notes += job.Annotations[OutcomeAnnotation]
			}
		}
		return *w.is(Passed, "%s", notes)
	}
	if d := s.wait(w, step.Stage, true); d != nil {
		return *d
	}
	step.Attempt = attempt(last) + 1
	d := s.atWork(w, step.Stage, w.jobName(&step), step.Attempt)
	d.Start = &step
	return *d
}

// wait returns nil unless a stage's Job runs, or its next try is not due.
func (s *Situation) wait(w *Want, stage Stage, needed bool) *Decision {
	last := Last(s.Jobs, w.Namespace, w.Key(stage))
	if last == nil {
		return nil
	}
	// Only the Module that a Job was made for may replace it, or two that share it would take turns.
	edited := metav1.IsControlledBy(last, &metav1.ObjectMeta{UID: w.Owner.UID}) && last.Labels[v1beta1.ModuleNameLabel] == w.Module.Name &&
		last.Annotations[setupAnnotation] != w.setup(s.Settings)
	ended, finished := FinishedAt(last)
	if !finished {
		d := s.atWork(w, stage, last.Name, attempt(last))
		d.Running, d.Outdated = last, edited && ptr.Deref(last.Status.Ready, 0) == 0
		return d
	}
	due := ended.Add(min(firstDelay<<min(attempt(last)-1, 16), maxDelay))
	switch {
	case edited, !s.Now.Before(due):
	case !HasSucceeded(last):
		return w.is(stage.Failed(), "Job %s failed, and the next try is at %s: %s", last.Name, due.UTC().Format(time.TimeOnly+" MST"), last.Annotations[OutcomeAnnotation])
	case needed:
		return w.is(stage.Failed(), "Job %s pushed the image, and the registry no longer has it; the next try is at %s", last.Name, due.UTC().Format(time.TimeOnly+" MST"))
	}
	return nil
}

// atWork keeps a failure in sight while it is tried again.
func (s *Situation) atWork(w *Want, stage Stage, name string, number int) *Decision {
	for _, job := range tries(s.Jobs, w.Namespace, w.Key(stage)) {
		if attempt(job) == number-1 && !HasSucceeded(job) && job.Annotations[setupAnnotation] == w.setup(s.Settings) {
			return w.is(stage.Failed(), "Job %s failed, and %s tries again: %s", job.Name, name, job.Annotations[OutcomeAnnotation])
		}
	}
	return w.is(stage.AtWork(), "waiting for Job %s/%s", w.Namespace, name)
}

func (w *Want) unknown(err error) Decision {
	if errors.Is(err, oci.ErrDenied) {
		return *w.is(v1beta1.ReasonRegistryDenied, "%v", err)
	}
	return *w.is(v1beta1.ReasonRegistryUnreachable, "%v", err)
}

func (w *Want) is(state, format string, args ...any) *Decision {
	status := w.Recorded
	status.State, status.Message = state, statusmsg.Clip(fmt.Sprintf(format, args...), 1300)
	return &Decision{Status: status}
}

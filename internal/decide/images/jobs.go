package images

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/oci"
)

// This file reads Jobs, which are all the memory that there is of earlier tries.

// Stage is one half of making an image. Its name starts the reasons of its events.
type Stage string

// The stages.
const (
	Build Stage = "Build"
	Sign  Stage = "Sign"
)

// Failed is the state of an image, and the reason of the event, after a failure.
func (s Stage) Failed() string { return string(s) + "Failed" }

// AtWork is the state of an image while the Job runs.
func (s Stage) AtWork() string { return string(s) + "ing" }

// StageOf returns a Job's.
func StageOf(job *batchv1.Job) Stage {
	if job.Labels[v1beta1.RoleLabel] == Sign.role() {
		return Sign
	}
	return Build
}

func (s Stage) role() string { return strings.ToLower(string(s)) }

const (
	// OutcomeAnnotation is set, with the Job's last event, to the end of its log or to its note.
	OutcomeAnnotation = v1beta1.LabelPrefix + "outcome"
	// TaskAnnotation says in words what a Job is for.
	TaskAnnotation  = v1beta1.LabelPrefix + "task"
	setupAnnotation = v1beta1.LabelPrefix + "setup"
	orderAnnotation = v1beta1.LabelPrefix + "order"
)

func (w *Want) stages() []Stage {
	var stages []Stage
	if w.Match.Recipe.Build != nil {
		stages = append(stages, Build)
	}
	if w.Match.Recipe.Sign != nil {
		stages = append(stages, Sign)
	}
	return stages
}

// Key is the same for all wants that one Job would serve.
func (w *Want) Key(stage Stage) string {
	to, origin := w.product(stage)
	if w.Trial {
		return mapping.Hash(stage, w.Owner.UID, w.Recorded.Image, w.Origin(), w.Expectation())
	}
	return mapping.Hash(stage, to.Image, origin)
}

// product returns where a stage's result goes, and its origin.
func (w *Want) product(stage Stage) (oci.Location, v1beta1.ImageOrigin) {
	if stage == Build && w.Match.Recipe.Sign != nil {
		return w.Unsigned(), v1beta1.ImageOrigin{Build: w.Origin().Build}
	}
	return w.Final(), w.Origin()
}

// setup identifies how a Job runs. A change in it is worth a try at once.
func (w *Want) setup(settings *Settings) string {
	return mapping.Hash(w.Match.Recipe, w.Final(), w.Spec.AllTolerations(), w.Spec.ImageRepoSecret, w.Spec.ModuleLoader.ServiceAccountName,
		settings.Image, settings.Network, settings.Timeout, settings.Resources)
}

// jobName makes two runs that see the same Jobs create one.
func (w *Want) jobName(step *Step) string {
	return fmt.Sprintf("%s-%s-%d", step.Stage.role(), w.Key(step.Stage), step.Attempt)
}

func attempt(job *batchv1.Job) int {
	if job == nil {
		return 0
	}
	number, _ := strconv.Atoi(job.Name[strings.LastIndex(job.Name, "-")+1:])
	return max(number, 1)
}

// tries returns the Jobs of a key, the newest first.
func tries(jobs []*batchv1.Job, namespace, key string) []*batchv1.Job {
	own := slices.DeleteFunc(slices.Clone(jobs), func(job *batchv1.Job) bool { return job.Namespace != namespace || job.Labels[v1beta1.JobLabel] != key })
	slices.SortFunc(own, func(a, b *batchv1.Job) int { return cmp.Compare(attempt(b), attempt(a)) })
	return own
}

// Last returns the newest Job of a key, or nil.
func Last(jobs []*batchv1.Job, namespace, key string) *batchv1.Job {
	if own := tries(jobs, namespace, key); len(own) > 0 {
		return own[0]
	}
	return nil
}

// Ending returns the condition with which a Job has finished, or nil.
func Ending(job *batchv1.Job) *batchv1.JobCondition {
	for i := range job.Status.Conditions {
		if c := &job.Status.Conditions[i]; (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}

// FinishedAt returns when a Job ended, and whether it has.
func FinishedAt(job *batchv1.Job) (time.Time, bool) {
	if ending := Ending(job); ending != nil {
		return ending.LastTransitionTime.Time, true
	}
	return time.Time{}, false
}

// HasSucceeded reports whether a Job is complete.
func HasSucceeded(job *batchv1.Job) bool {
	ending := Ending(job)
	return ending != nil && ending.Type == batchv1.JobComplete
}

// Garbage returns the Jobs of one kind of owner that are to be deleted: those that run for none of
// the wants, and those that finished long enough ago. An image that is not ready keeps its last two, for the back-off and the log.
func Garbage(jobs []*batchv1.Job, ownerKind string, wants []*Want, finishedBefore time.Time) []*batchv1.Job {
	wanted, kept := map[*batchv1.Job]bool{}, map[*batchv1.Job]bool{}
	unsure := map[types.UID]bool{}
	for _, w := range wants {
		unsure[w.Owner.UID] = unsure[w.Owner.UID] || w.Unread != nil
		for _, stage := range w.stages() {
			for i, job := range tries(jobs, w.Namespace, w.Key(stage)) {
				wanted[job], kept[job] = true, kept[job] || i < 2 && !w.IsMet()
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(job *batchv1.Job) bool {
		owner := metav1.GetControllerOf(job)
		if owner == nil || owner.Kind != ownerKind || job.DeletionTimestamp != nil {
			return true
		}
		if ended, finished := FinishedAt(job); finished {
			return kept[job] || !ended.Before(finishedBefore)
		}
		return wanted[job] || unsure[owner.UID]
	})
}

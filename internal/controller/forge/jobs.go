package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// maxLenders is enough nodes for the scheduler to choose from.
const maxLenders = 16

// ReadJobs comes first in a run, and records the end of each Job that has finished since the last.
func (f *Forge) ReadJobs(ctx context.Context) error {
	list, err := f.Core.BatchV1().Jobs("").List(ctx, metav1.ListOptions{LabelSelector: v1beta1.JobLabel})
	if err != nil {
		return err
	}
	f.jobs = slices.DeleteFunc(kube.Pointers(list.Items), func(job *batchv1.Job) bool { return job.Annotations[imageplan.TaskAnnotation] == "" })
	kube.InParallel(f.jobs, func(job *batchv1.Job) {
		if _, announced := job.Annotations[imageplan.OutcomeAnnotation]; !announced && imageplan.Ending(job) != nil {
			f.Failed(f.announce(ctx, job), "record the end of a Job", job.Name)
		}
	})
	return nil
}

func (f *Forge) announce(ctx context.Context, job *batchv1.Job) error {
	pods, err := f.podsOf(ctx, job)
	if err != nil {
		return err
	}
	var outcome string
	if !imageplan.HasSucceeded(job) {
		outcome = imageplan.Ending(job).Message
	}
	for i := range pods {
		for _, container := range pods[i].Status.ContainerStatuses {
			if end := container.State.Terminated; end != nil && end.Reason == "OOMKilled" {
				outcome = "it ran out of memory; see the setting builds.resources"
			} else if end != nil && imageplan.Ending(job).Reason != batchv1.JobReasonDeadlineExceeded {
				outcome = cmp.Or(strings.TrimSpace(end.Message), outcome)
			}
		}
	}
	outcome = strings.ToValidUTF8(outcome[max(len(outcome)-1000, 0):], "")
	job.Annotations[imageplan.OutcomeAnnotation] = outcome

	patch := kube.Guarded(job.ResourceVersion).Set(kube.Key("/metadata/annotations", imageplan.OutcomeAnnotation), outcome)
	if _, err = f.Core.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.JSONPatchType, patch.JSON(), metav1.PatchOptions{}); err != nil {
		return err
	}
	if imageplan.HasSucceeded(job) {
		f.event(ctx, job, corev1.EventTypeNormal, "Succeeded", "")
	} else {
		f.event(ctx, job, corev1.EventTypeWarning, "Failed", ": "+outcome)
	}
	return nil
}

// event goes to whatever owns the Job.
func (f *Forge) event(ctx context.Context, job *batchv1.Job, eventType, what, details string) {
	owner := metav1.GetControllerOf(job)
	if owner == nil {
		return
	}
	on := corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID}
	if owner.Kind == v1beta1.KindModule { // the other owners have no namespace
		on.Namespace = job.Namespace
	}
	f.RecordEvents(ctx, on, []nodeplan.Event{{
		Modules: []v1beta1.ModuleRef{{Namespace: job.Namespace, Name: job.Labels[v1beta1.ModuleNameLabel]}}, Type: eventType, Reason: string(imageplan.StageOf(job)) + what,
		Message: fmt.Sprintf("Job %s/%s, %s%s", job.Namespace, job.Name, job.Annotations[imageplan.TaskAnnotation], details),
	}})
}

func (f *Forge) podsOf(ctx context.Context, job *batchv1.Job) ([]corev1.Pod, error) {
	list, err := f.Core.CoreV1().Pods(job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.ControllerUidLabel + "=" + string(job.UID)})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (f *Forge) create(ctx context.Context, w *imageplan.Want, step *imageplan.Step) error {
	secrets, err := f.pullSecrets(ctx, w.Subject)
	if err != nil {
		return err
	}
	around := imageplan.Surroundings{PullSecrets: secrets.Names}
	if step.Stage == imageplan.Build && w.Match.Recipe.Build.UseNodeHeaders {
		if around.Nodes, err = f.lenders(ctx, w); err != nil {
			return err
		}
	}
	job, err := f.Core.BatchV1().Jobs(w.Namespace).Create(ctx, w.Job(step, f.Settings, around), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	} else if err != nil {
		return err
	}
	f.Failed(f.lendLogin(ctx, job), "give a Job the login for its image", job.Name)
	f.event(ctx, job, corev1.EventTypeNormal, "Created", "")
	return nil
}

// lenders returns nodes that run the kernel of a build.
func (f *Forge) lenders(ctx context.Context, w *imageplan.Want) ([]string, error) {
	selector := labels.Set(w.BuildSelector()).String()
	nodes, err := f.nodes(ctx, selector)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, node := range nodes {
		if node.Kernel == w.Recorded.Kernel && !node.Down && !node.Cordoned {
			names = append(names, node.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("build.useNodeHeaders needs a schedulable node with kernel %s and the labels %s", w.Recorded.Kernel, selector)
	}
	return names[:min(len(names), maxLenders)], nil
}

// lendLogin lets a pod in a Module's namespace pull the builder's image. The Secret goes with the Job.
func (f *Forge) lendLogin(ctx context.Context, job *batchv1.Job) error {
	if len(f.Settings.DockerConfig) == 0 || !slices.ContainsFunc(job.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Image == f.Settings.Image }) {
		return nil
	}
	secrets := f.Core.CoreV1().Secrets(job.Namespace)
	_, err := secrets.Get(ctx, job.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: job.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID}}},
			Type:       corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: f.Settings.DockerConfig},
		}, metav1.CreateOptions{})
	}
	return err
}

// whyPending quotes the latest warning about a Job or its pod. A quota, the scheduler and the kubelet all speak that way.
func (f *Forge) whyPending(ctx context.Context, job *batchv1.Job) string {
	uid := job.UID
	if pods, _ := f.podsOf(ctx, job); len(pods) > 0 {
		if uid = pods[0].UID; pods[0].Status.Phase != corev1.PodPending {
			return ""
		}
	}
	events, err := f.Core.CoreV1().Events(job.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(uid)})
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	return statusmsg.Clip(events.Items[len(events.Items)-1].Message, 500)
}

// Collect deletes the Jobs of one kind of owner that none of its wants has a use for.
func (f *Forge) Collect(ctx context.Context, ownerKind string, wants []*imageplan.Want) {
	kube.InParallel(imageplan.Garbage(f.jobs, ownerKind, wants, time.Now().Add(-f.Settings.KeepFinished)), func(job *batchv1.Job) { f.remove(ctx, job) })
}

func (f *Forge) remove(ctx context.Context, job *batchv1.Job) {
	options := metav1.NewPreconditionDeleteOptions(string(job.UID))
	options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	f.Failed(f.Core.BatchV1().Jobs(job.Namespace).Delete(ctx, job.Name, *options), "delete a Job", job.Name)
}

package apply

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/decide/revision"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

const revisionsKept = 10

var errSuperseded = errors.New("the Module has changed since it was judged")

// Modules judges every Module, records the verdicts, and returns the plugins' objects for Helm.
// An accepted spec gets its pull secrets, its revision and its finalizer first, so that nothing is loaded that could be orphaned.
func (w *Writer) Modules(ctx context.Context, cluster *snapshot.Cluster, current *values.Values, beforeHelm bool) ([]plugin.Object, error) {
	modules := cluster.Modules
	verdicts := accept.Judge(modules, cluster.Revisions)
	if current.Internal.Plugins == nil || !slices.Equal(accept.Plugins(verdicts, cluster.Revisions, current.Internal.Plugins), current.Internal.Plugins) {
		// A stale or empty snapshot must not take a plugin away.
		var err error
		if modules, err = w.listModules(ctx); err != nil {
			return nil, err
		}
		verdicts = accept.Judge(modules, cluster.Revisions)
	}
	namespaces := map[string]*corev1.Namespace{}
	for _, namespace := range cluster.Namespaces {
		namespaces[namespace.Name] = namespace
	}
	if current.MayWrite() {
		kube.InParallel(verdicts, func(v *accept.Verdict) { w.admit(ctx, v, namespaces[v.Module.Namespace], current) })
		w.Failed(w.gatherPullSecrets(ctx, verdicts), "gather the pull secrets", credentials.SecretName)
		w.labelNamespaces(ctx, cluster.Namespaces, modules)
	}
	kube.InParallel(verdicts, func(v *accept.Verdict) {
		err := errSuperseded
		if current.MayWrite() {
			err = w.record(ctx, v, v.Module.Revisions(cluster.Revisions))
		}
		if err != nil || len(v.Restore) > 0 {
			v.Spec = nil // what is not recorded is not rendered
		}
		if !errors.Is(err, errSuperseded) {
			w.Failed(err, "record the verdict on a Module", v.Module.Ref().String())
		}
	})
	deleting := slices.DeleteFunc(slices.Clone(modules), func(m *accept.Module) bool { return m.DeletionTimestamp == nil })
	r := &rendering{Writer: w, current: current, namespaces: namespaces, revisions: cluster.Revisions, beforeHelm: beforeHelm}
	return r.objects(ctx, verdicts, accept.InForce(deleting, cluster.Revisions))
}

func (w *Writer) record(ctx context.Context, v *accept.Verdict, history []*appsv1.ControllerRevision) error {
	if len(v.Restore) > 0 {
		return w.editModule(ctx, v.Module, func(m *accept.Module) kube.Patch {
			patch := kube.Guarded(m.ResourceVersion)
			for _, key := range v.Restore {
				patch = patch.Set(kube.Key("/spec/selector", key), "")
			}
			return patch
		})
	}
	current := v.Module.Status.CurrentRevision
	if v.Spec != nil {
		name, err := w.ensureRevision(ctx, v, history)
		switch {
		case err == nil:
			current = name
		case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsRequestEntityTooLargeError(err):
			v.Refuse(v1beta1.ReasonRevisionNotRecorded, err.Error())
		default:
			return err
		}
	}
	if current != "" {
		if err := w.editModule(ctx, v.Module, addFinalizer); err != nil {
			return err
		}
	}
	err := w.editModule(ctx, v.Module, func(m *accept.Module) kube.Patch {
		status := m.Status.DeepCopy()
		if v.Spec != nil && status.CurrentRevision != current {
			status.CurrentRevision, status.OlderRevisions = current, v.OlderRevisions(status)
		}
		status.AdmissionInputs = v.AdmissionInputs
		if meta.SetStatusCondition(&status.Conditions, v.Condition()); equality.Semantic.DeepEqual(status, &m.Status) {
			return nil
		}
		return kube.Guarded(m.ResourceVersion).Set("/status", status)
	}, "status")
	if err == nil {
		w.Failed(w.prune(ctx, history, current, v.OlderRevisions(&v.Module.Status)), "remove old revisions", v.Module.Ref().String())
	}
	return err
}

func addFinalizer(m *accept.Module) kube.Patch {
	if slices.Contains(m.Finalizers, v1beta1.ModuleFinalizer) {
		return nil
	}
	return kube.Guarded(m.ResourceVersion).Set("/metadata/finalizers", append(slices.Clone(m.Finalizers), v1beta1.ModuleFinalizer))
}

// editModule applies the patch that edit makes of the live Module, if the snapshot calls for one.
// This hook's snapshot has no resourceVersion, or each change of the counts would start a run.
func (w *Writer) editModule(ctx context.Context, seen *accept.Module, edit func(*accept.Module) kube.Patch, subresources ...string) error {
	if edit(seen) == nil {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := w.getModule(ctx, seen.Ref())
		if err != nil {
			return err
		}
		if live.UID != seen.UID || live.Generation != seen.Generation {
			return errSuperseded
		}
		if patch := edit(live); patch != nil {
			return w.PatchModule(ctx, seen.Ref(), patch, subresources...)
		}
		return nil
	})
}

// ensureRevision stores the accepted spec, and returns the revision's name.
func (w *Writer) ensureRevision(ctx context.Context, v *accept.Verdict, history []*appsv1.ControllerRevision) (string, error) {
	want, err := revision.New(&v.Module.ObjectMeta, v.Spec)
	if err != nil {
		return "", err
	}
	client := w.core.AppsV1().ControllerRevisions(want.Namespace)
	var stored *appsv1.ControllerRevision
	if i := slices.IndexFunc(history, func(r *appsv1.ControllerRevision) bool { return r.Name == want.Name }); i >= 0 {
		stored = history[i]
	} else if stored, err = client.Create(ctx, want, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		stored, err = client.Get(ctx, want.Name, metav1.GetOptions{})
	}
	if err != nil {
		return "", err
	}
	if _, unreadable := revision.Spec(&v.Module.ObjectMeta, stored); unreadable != nil {
		// Someone else has taken the name, and a revision's data cannot be updated.
		if err = client.Delete(ctx, want.Name, metav1.DeleteOptions{}); err == nil {
			_, err = client.Create(ctx, want, metav1.CreateOptions{})
		}
	} else if stored.Revision < want.Revision {
		// An edit back to an earlier spec makes that revision the newest.
		_, err = client.Patch(ctx, want.Name, types.JSONPatchType, kube.Patch{}.Set("/revision", want.Revision).JSON(), metav1.PatchOptions{})
	}
	return want.Name, err
}

// prune keeps the newest revisions, and those that nodes still run.
func (w *Writer) prune(ctx context.Context, history []*appsv1.ControllerRevision, current string, inUse []v1beta1.OlderRevision) error {
	history = slices.DeleteFunc(history, func(r *appsv1.ControllerRevision) bool { return r.Name == current })
	for _, old := range history[min(len(history), revisionsKept-1):] {
		if slices.ContainsFunc(inUse, func(r v1beta1.OlderRevision) bool { return r.Name == old.Name }) {
			continue
		}
		if err := w.core.AppsV1().ControllerRevisions(old.Namespace).Delete(ctx, old.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}

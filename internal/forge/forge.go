// Package forge does the I/O of making images: it asks registries, and keeps Jobs.
// It runs only in queues of its own, because a registry may take any time to answer.
package forge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/deckhouse/module-sdk/pkg"
	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/apply"
	"github.com/kernelmodules/kernel-modules/internal/build"
	"github.com/kernelmodules/kernel-modules/internal/contents"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/plan"
	"github.com/kernelmodules/kernel-modules/internal/registry"
	"github.com/kernelmodules/kernel-modules/internal/text"
)

// Forge serves one hook run.
type Forge struct {
	*apply.Writer
	Core     kubernetes.Interface
	Log      pkg.Logger
	Settings *build.Settings

	jobs        []*batchv1.Job
	dockerfiles memo[string]
	secrets     memo[*apply.PullSecrets]
}

// memo reads each thing once in a run.
type memo[T any] struct{ reads sync.Map }

func (m *memo[T]) get(key string, read func() (T, error)) (T, error) {
	once, _ := m.reads.LoadOrStore(key, sync.OnceValues(read))
	return once.(func() (T, error))()
}

// Read gives wants their Dockerfiles. They are polled: a subscription would hold every ConfigMap of the cluster.
func (f *Forge) Read(ctx context.Context, wants []*build.Want) {
	kube.InParallel(wants, func(w *build.Want) {
		if recipe := w.Match.Recipe; recipe != nil && recipe.Build != nil {
			name := recipe.Build.DockerfileConfigMap.Name
			w.Dockerfile, w.Unread = f.dockerfiles.get(w.Namespace+"/"+name, func() (string, error) { return f.dockerfile(ctx, w.Namespace, name) })
		}
	})
}

func (f *Forge) dockerfile(ctx context.Context, namespace, name string) (string, error) {
	configMap, err := f.Core.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("reading the Dockerfile in namespace %s: %w", namespace, err)
	}
	switch dockerfile := configMap.Data["dockerfile"]; {
	case dockerfile == "":
		return "", fmt.Errorf(`ConfigMap %s/%s has nothing under the key "dockerfile"`, namespace, name)
	case len(dockerfile) > build.MaxDockerfile:
		return "", fmt.Errorf("the Dockerfile in ConfigMap %s/%s has more than %d KiB", namespace, name, build.MaxDockerfile>>10)
	default:
		return dockerfile, nil
	}
}

func (f *Forge) pullSecrets(ctx context.Context, s *build.Subject) (*apply.PullSecrets, error) {
	return f.secrets.get(s.Namespace+" "+s.Module.String(), func() (*apply.PullSecrets, error) { return f.PullSecrets(ctx, s.Namespace, s.Spec) })
}

// get returns an image whose layers can be read for as long as ctx lasts.
func (f *Forge) get(ctx context.Context, w *build.Want, at registry.Location) (*registry.Image, error) {
	secrets, err := f.pullSecrets(context.WithoutCancel(ctx), w.Subject)
	if err != nil {
		return nil, fmt.Errorf("reading the pull secrets: %w", err)
	}
	image, err := (&registry.Client{Network: f.Settings.Network, Logins: secrets.Logins}).Get(ctx, at, w.Recorded.Architecture)
	if errors.Is(err, registry.ErrDenied) && len(secrets.Problems) > 0 {
		err = fmt.Errorf("%w (%s)", err, strings.Join(secrets.Problems, "; "))
	}
	return image, err
}

func (f *Forge) look(ctx context.Context, w *build.Want, at registry.Location) (build.Sighting, error) {
	image, err := f.get(ctx, w, at)
	var origin v1beta1.ImageOrigin
	if err == nil {
		origin, err = contents.OriginOf(image.Image)
		if err != nil { // and not ErrAbsent, whatever the answer: the manifest is there
			err = fmt.Errorf("%s: reading its config: %s", at.Image, registry.Explain(err).Error())
		}
	}
	switch {
	case err == nil:
		return build.Sighting{Digest: image.Resolved, Origin: origin}, nil
	case ctx.Err() != nil:
		return build.Sighting{}, fmt.Errorf("%s: the registry does not answer in time", at.Image)
	}
	return build.Sighting{}, err
}

// Advance takes the next step for an image, and returns its state. A registry that takes longer than patience counts as unreachable.
func (f *Forge) Advance(ctx context.Context, w *build.Want, others []*build.Want, patience time.Duration) v1beta1.ImageStatus {
	looking, stop := context.WithTimeout(ctx, patience)
	defer stop()
	d := (&build.Situation{
		Now: time.Now(), Settings: f.Settings, Jobs: f.jobs, Others: others,
		Look: func(at registry.Location) (build.Sighting, error) { return f.look(looking, w, at) },
	}).Decide(w)

	switch {
	case d.Start != nil:
		if err := f.create(ctx, w, d.Start); err != nil {
			d.Status.State, d.Status.Message = d.Start.Stage.Failed(), text.Clip("the Job cannot be created: "+err.Error(), 1300)
		}
	case d.Outdated:
		f.remove(ctx, d.Running)
	case d.Running != nil && ptr.Deref(d.Running.Status.Ready, 0) == 0:
		f.Failed(f.lendLogin(ctx, d.Running), "give a Job the login for its image", d.Running.Name)
		if why := f.whyPending(ctx, d.Running); why != "" && d.Status.State == build.StageOf(d.Running).AtWork() {
			d.Status.Message += ", which has not started: " + why
		}
	}
	return d.Status
}

// InParallel is for work that waits on registries, where the slow must not keep the quick from starting.
func InParallel[T any](items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(512)
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait()
}

func (f *Forge) nodes(ctx context.Context, selector string) ([]*plan.Node, error) {
	list, err := f.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	nodes := make([]*plan.Node, len(list.Items))
	for i := range list.Items {
		nodes[i] = plan.NodeFrom(&list.Items[i])
	}
	return nodes, nil
}

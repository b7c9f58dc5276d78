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
	"github.com/kernelmodules/kernel-modules/internal/controller/apply"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/oci"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Forge serves one hook run.
type Forge struct {
	*apply.Writer
	Core     kubernetes.Interface
	Log      pkg.Logger
	Settings *imageplan.Settings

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
func (f *Forge) Read(ctx context.Context, wants []*imageplan.Want) {
	kube.InParallel(wants, func(w *imageplan.Want) {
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
	case len(dockerfile) > imageplan.MaxDockerfile:
		return "", fmt.Errorf("the Dockerfile in ConfigMap %s/%s has more than %d KiB", namespace, name, imageplan.MaxDockerfile>>10)
	default:
		return dockerfile, nil
	}
}

func (f *Forge) pullSecrets(ctx context.Context, s *imageplan.Subject) (*apply.PullSecrets, error) {
	return f.secrets.get(s.Namespace+" "+s.Module.String(), func() (*apply.PullSecrets, error) { return f.PullSecrets(ctx, s.Namespace, s.Spec) })
}

// get returns an image whose layers can be read for as long as ctx lasts.
func (f *Forge) get(ctx context.Context, w *imageplan.Want, at oci.Location) (*registry.Image, error) {
	secrets, err := f.pullSecrets(context.WithoutCancel(ctx), w.Subject)
	if err != nil {
		return nil, fmt.Errorf("reading the pull secrets: %w", err)
	}
	image, err := (&registry.Client{Network: f.Settings.Network, Logins: secrets.Logins}).Get(ctx, at, w.Recorded.Architecture)
	if errors.Is(err, oci.ErrDenied) && len(secrets.Problems) > 0 {
		err = fmt.Errorf("%w (%s)", err, strings.Join(secrets.Problems, "; "))
	}
	return image, err
}

func (f *Forge) look(ctx context.Context, w *imageplan.Want, at oci.Location) (imageplan.Sighting, error) {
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
		return imageplan.Sighting{Digest: image.Resolved, Origin: origin}, nil
	case ctx.Err() != nil:
		return imageplan.Sighting{}, fmt.Errorf("%s: the registry does not answer in time", at.Image)
	}
	return imageplan.Sighting{}, err
}

// Advance takes the next step for an image, and returns its state. A registry that takes longer than patience counts as unreachable.
func (f *Forge) Advance(ctx context.Context, w *imageplan.Want, others []*imageplan.Want, patience time.Duration) v1beta1.ImageStatus {
	looking, stop := context.WithTimeout(ctx, patience)
	defer stop()
	d := (&imageplan.Situation{
		Now: time.Now(), Settings: f.Settings, Jobs: f.jobs, Others: others,
		Look: func(at oci.Location) (imageplan.Sighting, error) { return f.look(looking, w, at) },
	}).Decide(w)

	switch {
	case d.Start != nil:
		if err := f.create(ctx, w, d.Start); err != nil {
			d.Status.State, d.Status.Message = d.Start.Stage.Failed(), statusmsg.Clip("the Job cannot be created: "+err.Error(), 1300)
		}
	case d.Outdated:
		f.remove(ctx, d.Running)
	case d.Running != nil && ptr.Deref(d.Running.Status.Ready, 0) == 0:
		f.Failed(f.lendLogin(ctx, d.Running), "give a Job the login for its image", d.Running.Name)
		if why := f.whyPending(ctx, d.Running); why != "" && d.Status.State == imageplan.StageOf(d.Running).AtWork() {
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

func (f *Forge) nodes(ctx context.Context, selector string) ([]*nodeplan.Node, error) {
	list, err := f.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	nodes := make([]*nodeplan.Node, len(list.Items))
	for i := range list.Items {
		nodes[i] = nodeplan.NodeFrom(&list.Items[i])
	}
	return nodes, nil
}

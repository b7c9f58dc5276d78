// Package apply carries the hooks' decisions to the API server.
//
// Every write has a precondition, so runs may overlap. A write that fails is
// logged and left to the next run: one bad object must not block a hook's queue.
package apply

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/deckhouse/module-sdk/pkg"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/intake"
	"github.com/kernelmodules/kernel-modules/internal/kmmclient"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

const concurrency = 16

// Writer holds the clients of one hook run.
type Writer struct {
	core kubernetes.Interface
	kmm  *kmmclient.Client
	log  pkg.Logger
}

// NewWriter returns a Writer.
func NewWriter(config *rest.Config, core kubernetes.Interface, log pkg.Logger) (*Writer, error) {
	kmm, err := kmmclient.New(config)
	return &Writer{core: core, kmm: kmm, log: log}, err
}

// failed logs an error, unless it only says that the object has moved on: its event starts the next run.
func (w *Writer) failed(err error, doing, object string) {
	if err != nil && !isStale(err) {
		w.log.Warn("cannot "+doing+"; the next run tries again", "object", object, "error", err.Error())
	}
}

func isStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// inParallel calls do for each item, a bounded number at a time.
func inParallel[T any](items []T, do func(T)) {
	queue := make(chan T)
	var workers sync.WaitGroup
	for range min(concurrency, len(items)) {
		workers.Go(func() {
			for item := range queue {
				do(item)
			}
		})
	}
	for _, item := range items {
		queue <- item
	}
	close(queue)
	workers.Wait()
}

func decodeInto(result rest.Result, into any) error {
	data, _ := result.Raw()
	if err := result.Error(); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (w *Writer) listModules(ctx context.Context) ([]*intake.Module, error) {
	var list struct {
		Items []*intake.Module `json:"items"`
	}
	err := decodeInto(w.kmm.Get().Resource(kube.Modules).Do(ctx), &list)
	return list.Items, err
}

func (w *Writer) getModule(ctx context.Context, ref v1beta1.ModuleRef) (*intake.Module, error) {
	module := &intake.Module{}
	return module, decodeInto(w.kmm.Get().Namespace(ref.Namespace).Resource(kube.Modules).Name(ref.Name).Do(ctx), module)
}

func (w *Writer) patchModule(ctx context.Context, ref v1beta1.ModuleRef, patch kube.Patch, subresources ...string) error {
	return w.kmm.Patch(types.JSONPatchType).Namespace(ref.Namespace).Resource(kube.Modules).Name(ref.Name).
		SubResource(subresources...).Body(patch.JSON()).Do(ctx).Error()
}

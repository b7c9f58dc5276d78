// Package apply carries the hooks' decisions to the API server.
//
// Every write has a precondition, so runs may overlap. A write that fails is
// logged and left to the next run: one bad object must not block a hook's queue.
package apply

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/intake"
	"github.com/kernelmodules/kernel-modules/internal/kmmclient"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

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

// failed logs an error, unless it only says that the object has moved on.
func (w *Writer) failed(err error, doing, object string) {
	if err != nil && !kube.IsStale(err) {
		w.log.Warn("cannot "+doing+"; the next run tries again", "object", object, "error", err.Error())
	}
}

func (w *Writer) listModules(ctx context.Context) ([]*intake.Module, error) {
	var list struct {
		Items []*intake.Module `json:"items"`
	}
	err := kube.Decode(w.kmm.Get().Resource(kube.Modules).Do(ctx), &list)
	return list.Items, err
}

func (w *Writer) getModule(ctx context.Context, ref v1beta1.ModuleRef) (*intake.Module, error) {
	module := &intake.Module{}
	return module, kube.Decode(w.kmm.Get().Namespace(ref.Namespace).Resource(kube.Modules).Name(ref.Name).Do(ctx), module)
}

func (w *Writer) patchModule(ctx context.Context, ref v1beta1.ModuleRef, patch kube.Patch, subresources ...string) error {
	return w.kmm.Patch(types.JSONPatchType).Namespace(ref.Namespace).Resource(kube.Modules).Name(ref.Name).
		SubResource(subresources...).Body(patch.JSON()).Do(ctx).Error()
}

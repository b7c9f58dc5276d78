// Package apply carries the hooks' decisions to the API server.
//
// Every write has a precondition, so runs may overlap. A write that fails is
// logged and left to the next run: one bad object must not block a hook's queue.
package apply

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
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

// Failed logs an error, unless it only says that the object has moved on.
func (w *Writer) Failed(err error, doing, object string) {
	if err != nil && !kube.IsStale(err) {
		w.log.Warn("cannot "+doing+"; the next run tries again", "object", object, "error", err.Error())
	}
}

func (w *Writer) listModules(ctx context.Context) ([]*accept.Module, error) {
	return kube.List[accept.Module](ctx, w.kmm.Get().Resource(kube.Modules))
}

func (w *Writer) getModule(ctx context.Context, ref v1beta1.ModuleRef) (*accept.Module, error) {
	module := &accept.Module{}
	return module, kube.Decode(w.kmm.Get().Namespace(ref.Namespace).Resource(kube.Modules).Name(ref.Name).Do(ctx), module)
}

// PatchModule patches a Module, or one of its subresources.
func (w *Writer) PatchModule(ctx context.Context, ref v1beta1.ModuleRef, patch kube.Patch, subresources ...string) error {
	return w.kmm.Patch(types.JSONPatchType).Namespace(ref.Namespace).Resource(kube.Modules).Name(ref.Name).
		SubResource(subresources...).Body(patch.JSON()).Do(ctx).Error()
}

// ModulesInForce reads the Modules live, each with its last accepted spec and no other history.
func (w *Writer) ModulesInForce(ctx context.Context) ([]*nodeplan.Module, error) {
	modules, err := w.listModules(ctx)
	if err != nil {
		return nil, err
	}
	var revisions []*appsv1.ControllerRevision
	for _, m := range accept.InForce(modules, nil) {
		if m.Spec != nil || m.Status.CurrentRevision == "" {
			continue
		}
		if revision, err := w.core.AppsV1().ControllerRevisions(m.Namespace).Get(ctx, m.Status.CurrentRevision, metav1.GetOptions{}); err == nil {
			revisions = append(revisions, revision)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return accept.InForce(modules, revisions), nil
}

// ModuleReference returns what events and Jobs refer to a Module by.
func ModuleReference(m *metav1.ObjectMeta) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: v1beta1.GroupVersion.String(), Kind: v1beta1.KindModule, Namespace: m.Namespace, Name: m.Name, UID: m.UID}
}

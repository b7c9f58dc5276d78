package apply

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/gate"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/plugin"
)

// released returns the plugins' objects that Helm has made and that exist, by Object.String. They have a kind and a name, and no more.
func (w *Writer) released(ctx context.Context) (map[string]plugin.Object, error) {
	objects := map[string]plugin.Object{}
	for _, kind := range []string{plugin.KindDaemonSet, plugin.KindDeviceClass} {
		request := w.core.Discovery().RESTClient().Get().AbsPath(plugin.Object{Kind: kind}.Collection()).Param("labelSelector", v1beta1.ModuleNameLabel).
			SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
		items, err := kube.List[metav1.PartialObjectMetadata](ctx, request)
		if err != nil && !apierrors.IsNotFound(err) { // DeviceClasses need Kubernetes 1.34
			return nil, err
		}
		for _, live := range items {
			// A user's copy of an object has its annotations, and not its managers.
			byHelm := slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "helm" })
			if object := (plugin.Object{Kind: kind, Namespace: live.Namespace, Name: live.Name}); byHelm && gate.IsReleased(live) {
				objects[object.String()] = object
			}
		}
	}
	return objects, nil
}

// RemoveStrays deletes the plugins' objects that Helm has lost track of. It forgets those that
// a failed upgrade made, and those that it could not delete. Helm must not be running.
func (w *Writer) RemoveStrays(ctx context.Context, rendered []plugin.Object) error {
	strays, err := w.released(ctx)
	for _, object := range rendered {
		delete(strays, object.String())
	}
	for name, stray := range strays {
		failure := w.core.Discovery().RESTClient().Delete().AbsPath(stray.Collection(), stray.Name).Do(ctx).Error()
		if apierrors.IsForbidden(failure) || apierrors.IsInvalid(failure) || apierrors.IsBadRequest(failure) || apierrors.IsNotFound(failure) {
			w.Failed(failure, "delete a stray plugin", name) // a refusal would not pass, and must not hold the queue
		} else {
			err = errors.Join(err, failure)
		}
	}
	return err
}

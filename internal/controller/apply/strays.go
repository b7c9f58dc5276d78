package apply

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/admission"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// RemoveStrays deletes the plugins' objects that Helm has lost track of. It forgets those that
// a failed upgrade made, and those that it could not delete.
func (w *Writer) RemoveStrays(ctx context.Context, rendered []plugin.Object) error {
	strays, err := w.livePlugins(ctx)
	if err != nil {
		return err
	}
	for _, object := range rendered {
		delete(strays, object.String())
	}
	maps.DeleteFunc(strays, func(_ string, live livePlugin) bool { return !live.byHelm })
	if len(strays) == 0 {
		return nil
	}
	// The values may be ahead of Helm, or behind it. Read after the objects, this rules out both.
	namespace, err := w.core.CoreV1().Namespaces().Get(ctx, v1beta1.Namespace, metav1.GetOptions{})
	if err != nil || namespace.Annotations[plugin.NamesAnnotation] != plugin.NamesHash(rendered) {
		return err
	}
	for name, stray := range strays {
		w.Failed(w.core.Discovery().RESTClient().Delete().AbsPath(stray.Collection(), stray.Name).Do(ctx).Error(), "delete a stray plugin", name)
	}
	return nil
}

// livePlugin is an object in the cluster that has a Module's label. It has a kind and a name, and no JSON.
type livePlugin struct {
	plugin.Object
	byHelm bool
}

// livePlugins returns them all, by Object.String.
func (w *Writer) livePlugins(ctx context.Context) (map[string]livePlugin, error) {
	objects := map[string]livePlugin{}
	for _, kind := range []string{plugin.KindDaemonSet, plugin.KindDeviceClass} {
		request := w.core.Discovery().RESTClient().Get().AbsPath(plugin.Object{Kind: kind}.Collection()).Param("labelSelector", v1beta1.ModuleNameLabel).
			SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
		items, err := kube.List[metav1.PartialObjectMetadata](ctx, request)
		if err != nil && !apierrors.IsNotFound(err) { // DeviceClasses need Kubernetes 1.34
			return nil, err
		}
		for _, live := range items {
			// A user's copy of an object has its annotations, and not its managers.
			managed := slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "helm" })
			object := plugin.Object{Kind: kind, Namespace: live.Namespace, Name: live.Name}
			objects[object.String()] = livePlugin{Object: object, byHelm: managed && admission.IsReleased(live)}
		}
	}
	return objects, nil
}

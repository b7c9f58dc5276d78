package modules

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/admission"
	"github.com/kernelmodules/kernel-modules/internal/controller/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// DeleteOrphans deletes the plugin objects that Helm made and no longer tracks. Helm forgets the objects
// that a failed upgrade created, and those that it could not delete.
func DeleteOrphans(ctx context.Context, client *apiclient.Client, rendered []plugin.Object) error {
	orphans, err := liveObjects(ctx, client)
	if err != nil {
		return err
	}
	for _, object := range rendered {
		delete(orphans, object.String())
	}
	maps.DeleteFunc(orphans, func(_ string, live liveObject) bool { return !live.madeByHelm })
	if len(orphans) == 0 {
		return nil
	}
	// The values may be newer or older than what Helm last applied. The namespace's annotation says what that was.
	// It is read after the objects, so if it matches the values, the objects are real orphans.
	namespace, err := client.Core.CoreV1().Namespaces().Get(ctx, v1beta1.Namespace, metav1.GetOptions{})
	if err != nil || namespace.Annotations[plugin.NamesAnnotation] != plugin.NamesHash(rendered) {
		return err
	}
	for name, orphan := range orphans {
		client.LogFailure(client.Delete(ctx, orphan.Path()), "delete an orphaned plugin", name)
	}
	return nil
}

// liveObject is a DaemonSet or a DeviceClass in the cluster that has a Module's label. Its JSON is not filled in.
type liveObject struct {
	plugin.Object
	madeByHelm bool
}

// liveObjects returns all of them, by Object.String.
func liveObjects(ctx context.Context, client *apiclient.Client) (map[string]liveObject, error) {
	objects := map[string]liveObject{}
	for _, kind := range []string{plugin.KindDaemonSet, plugin.KindDeviceClass} {
		request := client.Raw().Get().AbsPath(plugin.Object{Kind: kind}.Collection()).
			Param("labelSelector", v1beta1.ModuleNameLabel).
			SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
		items, err := kube.List[metav1.PartialObjectMetadata](ctx, request)
		if kube.IgnoreNotFound(err) != nil { // a cluster before Kubernetes 1.34 has no DeviceClasses
			return nil, err
		}
		for _, live := range items {
			object := plugin.Object{Kind: kind, Namespace: live.Namespace, Name: live.Name}
			objects[object.String()] = liveObject{Object: object, madeByHelm: isMadeByHelm(live)}
		}
	}
	return objects, nil
}

// isMadeByHelm also looks at the field managers. A user's copy of an object has its annotations, but not its managers.
func isMadeByHelm(live *metav1.PartialObjectMetadata) bool {
	isHelm := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "helm" }
	return admission.IsInRelease(live) && slices.ContainsFunc(live.ManagedFields, isHelm)
}

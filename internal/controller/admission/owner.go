package admission

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Owner says who has made the object that has a plugin object's name.
type Owner int

// These owners do not keep Helm from rendering the object. Any other owner is a refusal.
const (
	// Nobody means that the name is free.
	Nobody Owner = iota
	// ThisRelease means that the object belongs to the module's Helm release.
	ThisRelease
	// KMM means that KMM made a DeviceClass of that name for the same Module.
	KMM
)

const releaseAnnotation = "meta.helm.sh/release-name"

// IsInRelease reports whether an object is marked as part of the module's Helm release.
func IsInRelease(object metav1.Object) bool {
	return object.GetAnnotations()[releaseAnnotation] == settings.ModuleName
}

// OwnerOf says who owns an object's name. If that is someone else, it returns a refusal:
// Helm would fail on such a name, and nelm would take the object over by force.
func (c Checker) OwnerOf(ctx context.Context, object plugin.Object) (Owner, error) {
	var live metav1.PartialObjectMetadata
	if err := c.Get(ctx, object.Path(), &live); err != nil {
		return Nobody, kube.IgnoreNotFound(err)
	}
	_, madeByHelm := live.Annotations[releaseAnnotation]
	_, module, _ := strings.Cut(object.Module, "/")
	switch {
	case IsInRelease(&live):
		return ThisRelease, nil
	case !madeByHelm && object.Kind == plugin.KindDeviceClass && live.Labels[v1beta1.ModuleNameLabel] == module:
		return KMM, nil
	}
	return Nobody, statusmsg.Errorf(v1beta1.ReasonNameTaken,
		"%s exists, and belongs to someone else; delete it, or use another name", object)
}

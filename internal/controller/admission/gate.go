// Package admission asks a namespace's admission, by dry runs, whether it would run a Module's pods.
//
// A Module is root on the nodes. KMM's workers run in the Module's namespace, so a namespace
// that refuses privileged pods cannot load anything. Ours run elsewhere, and this keeps that protection.
package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Gate asks one cluster. Its errors carry the reason AdmissionRefused or NameTaken for a refusal, and none for an outage.
type Gate struct {
	Core kubernetes.Interface
}

var errQuota = errors.New("there is no quota")

// IsRefusal tells a Gate's verdict from its failure to get one.
func IsRefusal(err error) bool {
	return statusmsg.ReasonOf(err, "") != ""
}

// Check returns nil if a spec may be loaded and its plugin rendered.
func (g Gate) Check(ctx context.Context, ref v1beta1.ModuleRef, spec *v1beta1.ModuleSpec) error {
	objects := plugin.Objects(ref, spec)
	// Names come first: they are only read, so a clash can be looked at again on every run.
	holders := make([]Holder, len(objects))
	for i, object := range objects {
		var err error
		if holders[i], err = g.Holder(ctx, object); err != nil {
			return err
		}
	}
	if spec.ModuleLoader != nil {
		if err := g.dryRunPod(ctx, ref, "a privileged pod for the loader", loaderPod(ref, spec)); err != nil {
			return err
		}
	}
	for i, object := range objects {
		err := g.DryRun(ctx, object)
		if holders[i] == ThisRelease && (err == nil || errors.Is(err, errQuota)) { // it has its place in the quota
			err = g.dryRunUpdate(ctx, object)
		}
		if err != nil {
			return err
		}
	}
	if set := plugin.DaemonSet(ref, spec); set != nil {
		return g.dryRunPod(ctx, ref, "the plugin's pod", &set.Spec.Template)
	}
	return nil
}

// Holder is who has an object's name.
type Holder int

// The holders that are no obstacle.
const (
	Nobody Holder = iota
	ThisRelease
	// KMM made a DeviceClass of that name for the same Module.
	KMM
)

const releaseAnnotation = "meta.helm.sh/release-name"

// IsReleased reports whether an object is marked as one of the module's Helm release.
func IsReleased(object metav1.Object) bool {
	return object.GetAnnotations()[releaseAnnotation] == settings.ModuleName
}

// Holder refuses a name that is someone else's: Helm would fail on it, and nelm would take it by force.
func (g Gate) Holder(ctx context.Context, object plugin.Object) (Holder, error) {
	data, err := g.Core.Discovery().RESTClient().Get().AbsPath(object.Collection(), object.Name).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return Nobody, nil
	}
	var live metav1.PartialObjectMetadata
	if err == nil {
		err = json.Unmarshal(data, &live)
	}
	_, byHelm := live.Annotations[releaseAnnotation]
	_, module, _ := strings.Cut(object.Module, "/")
	switch {
	case err != nil:
		return Nobody, err
	case IsReleased(&live):
		return ThisRelease, nil
	case !byHelm && object.Kind == plugin.KindDeviceClass && live.Labels[v1beta1.ModuleNameLabel] == module:
		return KMM, nil
	}
	return Nobody, statusmsg.Errorf(v1beta1.ReasonNameTaken, "%s exists, and belongs to someone else", object)
}

// DryRun creates one of a plugin's objects, without effect. Admission comes before the check that a name is free.
func (g Gate) DryRun(ctx context.Context, object plugin.Object) error {
	// The templates read every number as a float, which takes the largest integers out of range.
	var asRendered any
	_ = json.Unmarshal([]byte(object.JSON), &asRendered)
	body, _ := json.Marshal(asRendered)
	err := g.Core.Discovery().RESTClient().Post().AbsPath(object.Collection()).Param("dryRun", metav1.DryRunAll).
		SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
	if apierrors.IsNotFound(err) && object.Kind == plugin.KindDeviceClass {
		return statusmsg.Errorf(v1beta1.ReasonAdmissionRefused, "spec.dra: the cluster serves no DeviceClasses; that needs Kubernetes 1.34")
	}
	return verdict(err, object.Namespace, object.String())
}

// dryRunUpdate asks about what Helm would do to an object that exists. A policy may refuse that, and not a create.
func (g Gate) dryRunUpdate(ctx context.Context, object plugin.Object) error {
	var wanted struct {
		Spec json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal([]byte(object.JSON), &wanted); err != nil {
		return err
	}
	err := g.Core.Discovery().RESTClient().Patch(types.JSONPatchType).AbsPath(object.Collection(), object.Name).Param("dryRun", metav1.DryRunAll).
		Body(kube.Patch{}.Set("/spec", wanted.Spec).JSON()).Do(ctx).Error()
	return verdict(err, object.Namespace, "the change to "+object.String())
}

func (g Gate) dryRunPod(ctx context.Context, ref v1beta1.ModuleRef, what string, template *corev1.PodTemplateSpec) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: ref.Name + "-dry-run", Labels: template.Labels}, Spec: template.Spec}
	_, err := g.Core.CoreV1().Pods(ref.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), `serviceaccount "default" not found`) {
		return errors.New("the namespace has no default ServiceAccount yet")
	}
	// Quota is the last step of admission, so all the others have passed. Helm creates no pods, and is not at risk.
	if err = verdict(err, ref.Namespace, what); !errors.Is(err, errQuota) {
		return err
	}
	return nil
}

func verdict(err error, namespace, what string) error {
	switch {
	case err == nil, apierrors.IsAlreadyExists(err):
		return nil
	case !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err):
		return fmt.Errorf("cannot try %s: %w", what, err)
	}
	message, advice := err.Error(), ""
	for _, quota := range []string{"exceeded quota", "failed quota", "insufficient quota", "status unknown for quota"} {
		if strings.Contains(message, quota) {
			return fmt.Errorf("%w for %s: %w", errQuota, what, err)
		}
	}
	if strings.Contains(message, "PodSecurity") || strings.Contains(strings.ToLower(message), "privileged") {
		advice = fmt.Sprintf("label namespace %s with pod-security.kubernetes.io/enforce=privileged, or on Deckhouse with security.deckhouse.io/pod-policy=privileged: ", namespace)
	}
	return statusmsg.Errorf(v1beta1.ReasonAdmissionRefused, "%s%s is refused: %s", advice, what, message)
}

// loaderPod stands for the pod that KMM would start.
func loaderPod(ref v1beta1.ModuleRef, spec *v1beta1.ModuleSpec) *corev1.PodTemplateSpec {
	pod := corev1.PodSpec{ServiceAccountName: spec.ModuleLoader.ServiceAccountName, RestartPolicy: corev1.RestartPolicyNever}
	seen := map[string]bool{}
	// A policy on registries has to see each repository. A module of the node's own tree has none.
	for _, template := range append(accept.Images(spec), "") {
		image, _ := mapping.ExpandImage(template, ref, "6.1.0")
		repository, _, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		key := image[:strings.LastIndex(image, "/")+1] + repository
		if seen[key] || image == "" && len(pod.Containers) > 0 {
			continue
		}
		seen[key] = true
		pod.Containers = append(pod.Containers, corev1.Container{
			Name: fmt.Sprint("loader-", len(pod.Containers)), Image: cmp.Or(image, "host-module:none"),
			SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
		})
	}
	return &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1beta1.ModuleNameLabel: ref.Name}}, Spec: pod}
}

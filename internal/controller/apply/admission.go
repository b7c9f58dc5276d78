package apply

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/admission"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// admit puts a valid spec before its namespace's admission, once for each generation. A dry run is a
// write, so a refusal is asked about again only when something that may have caused it has changed.
func (w *Writer) admit(ctx context.Context, v *accept.Verdict, namespace *corev1.Namespace, current *values.Values) {
	recorded := v.Recorded()
	if v.Spec == nil || len(v.Restore) > 0 || recorded != nil && recorded.Status == metav1.ConditionTrue && (current.IsUnmanaged() || !w.lacksObjects(ctx, v, current.Internal.Plugins)) {
		return
	}
	wasRefused := recorded != nil && recorded.Reason == v1beta1.ReasonAdmissionRefused
	inputs, err := w.admissionInputs(ctx, v, namespace)
	unchanged := wasRefused && inputs == v.Module.Status.AdmissionInputs
	if err == nil && !unchanged {
		err = admission.Gate{Core: w.core}.Check(ctx, v.Module.Ref(), v.Spec)
	}
	switch {
	case admission.IsRefusal(err):
		v.Refuse(statusmsg.ReasonOf(err, ""), err.Error())
		v.AdmissionInputs = inputs
	case unchanged, err != nil && wasRefused: // in an outage, the last verdict stands
		v.Refuse(recorded.Reason, recorded.Message)
		v.AdmissionInputs = v.Module.Status.AdmissionInputs
	case err != nil:
		v.Refuse(v1beta1.ReasonAdmissionUnavailable, err.Error())
	}
}

// lacksObjects reports whether an accepted spec's plugin has to be created anew, as after the module was disabled.
func (w *Writer) lacksObjects(ctx context.Context, v *accept.Verdict, rendered []plugin.Object) bool {
	return slices.ContainsFunc(plugin.Objects(v.Module.Ref(), v.Spec), func(object plugin.Object) bool {
		if slices.Contains(rendered, object) {
			return false
		}
		holder, err := admission.Gate{Core: w.core}.Holder(ctx, object)
		return admission.IsRefusal(err) || err == nil && holder == admission.Nobody
	})
}

func (w *Writer) admissionInputs(ctx context.Context, v *accept.Verdict, namespace *corev1.Namespace) (string, error) {
	var labels map[string]string
	if namespace != nil {
		labels = maps.Clone(namespace.Labels)
		delete(labels, v1beta1.NamespaceLabel)
	}
	inputs := fmt.Append(nil, labels)
	var accounts []string
	if v.Spec.ModuleLoader != nil {
		accounts = append(accounts, v.Spec.ModuleLoader.ServiceAccountName)
	}
	if _, pod := v.Spec.Plugin(); pod != nil {
		accounts = append(accounts, pod.ServiceAccountName)
	}
	for _, name := range accounts {
		account, err := w.core.CoreV1().ServiceAccounts(v.Module.Namespace).Get(ctx, cmp.Or(name, "default"), metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
		inputs = fmt.Append(inputs, " ", account.ResourceVersion)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(inputs)), nil
}

// labelNamespaces marks the namespaces that the webhook guards against deletion.
func (w *Writer) labelNamespaces(ctx context.Context, namespaces []*corev1.Namespace, modules []*accept.Module) {
	for _, namespace := range namespaces {
		_, labelled := namespace.Labels[v1beta1.NamespaceLabel]
		if holds := slices.ContainsFunc(modules, func(m *accept.Module) bool { return m.Namespace == namespace.Name }); holds != labelled {
			w.Failed(w.labelNamespace(ctx, namespace.Name, holds), "label a namespace", namespace.Name)
		}
	}
}

func (w *Writer) labelNamespace(ctx context.Context, name string, holdsModules bool) error {
	value := "null"
	if holdsModules {
		value = `""`
	}
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %s}}}`, v1beta1.NamespaceLabel, value)
	_, err := w.core.CoreV1().Namespaces().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

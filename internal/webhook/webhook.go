// Package webhook is the validating admission webhook. It refuses an invalid object of the API's five kinds, and the
// deletion of a namespace that holds Modules. It warns of an edit that takes a Module from many nodes, and of a
// policy that denies a Module. The rules for a spec are in internal/decide/validate.
package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/decide/lastapplied"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

const (
	maxRequestBytes = 8 << 20
	// answerTimeout is for all questions about the cluster together. The API server waits for five seconds.
	answerTimeout = 4 * time.Second
)

// Webhook is the HTTP handler. Its fields are the questions that it asks about the cluster.
type Webhook struct {
	// ModulesIn returns the names of a namespace's Modules.
	ModulesIn func(ctx context.Context, namespace string) ([]string, error)
	// Modules and Policies return all objects of their kinds.
	Modules  func(ctx context.Context) ([]*accept.Module, error)
	Policies func(ctx context.Context) ([]*v1alpha1.KernelModulePolicy, error)
	// ServesDRA reports whether the cluster has the Dynamic Resource Allocation API of Kubernetes 1.34.
	ServesDRA func(ctx context.Context) bool
	// EachNode calls visit for every Node, one after another.
	EachNode func(ctx context.Context, visit func(*corev1.Node)) error
}

// ServeHTTP answers one AdmissionReview.
func (w *Webhook) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	var review admissionv1.AdmissionReview
	body := http.MaxBytesReader(out, in.Body, maxRequestBytes)
	if err := json.NewDecoder(body).Decode(&review); err != nil || review.Request == nil {
		http.Error(out, "the body is not an AdmissionReview", http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithTimeout(in.Context(), answerTimeout)
	defer cancel()
	warnings, refusal := w.check(ctx, review.Request)
	review.Response = &admissionv1.AdmissionResponse{
		UID:      review.Request.UID,
		Allowed:  refusal == nil,
		Warnings: warnings,
	}
	if refusal != nil {
		review.Response.Result = &refusal.ErrStatus
	}
	review.Request = nil
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(&review)
}

// check returns the warnings for a request that is allowed, or else the error to refuse it with.
func (w *Webhook) check(ctx context.Context, request *admissionv1.AdmissionRequest) ([]string, *apierrors.StatusError) {
	switch request.Kind.Kind {
	case v1beta1.KindModule:
		return w.checkModule(ctx, request)
	case hubapi.KindManagedClusterModule:
		return checkManagedClusterModule(request)
	case v1alpha1.KindKernelModulePolicy:
		return w.checkPolicy(ctx, request)
	case v1beta2.KindPreflightValidation:
		return nil, checkSpec(request, validate.PreflightValidation)
	case v1beta1.KindNodeModulesConfig:
		return nil, checkSpec(request, validate.NodeModulesConfig)
	}
	return nil, w.checkNamespaceDeletion(ctx, request.Name)
}

// checkModule validates a Module's spec. An update that leaves the spec as it was written is always allowed,
// so the metadata of an invalid Module can be changed.
func (w *Webhook) checkModule(
	ctx context.Context, request *admissionv1.AdmissionRequest,
) ([]string, *apierrors.StatusError) {
	var m accept.Module
	if err := json.Unmarshal(request.Object.Raw, &m); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	spec, _, err := m.WrittenSpec()
	if err != nil {
		return nil, apierrors.NewBadRequest("spec: " + err.Error())
	}
	old := oldModule(request)
	if old != nil && equality.Semantic.DeepEqual(writtenSpec(old), spec) {
		return nil, nil
	}
	problems := specProblems(m.Ref(), spec, old)
	problems = append(problems, validate.Cycle(m.Ref(), spec, nil)...)
	if spec.DRA != nil && !w.ServesDRA(ctx) {
		problems = append(problems, field.Forbidden(field.NewPath("spec", "dra"), "needs Kubernetes 1.34"))
	}
	if len(problems) > 0 {
		kind := v1beta1.GroupVersion.WithKind(v1beta1.KindModule).GroupKind()
		return nil, apierrors.NewInvalid(kind, m.Name, problems)
	}
	warnings := append(validate.Warnings(spec), w.denialWarnings(ctx, &m, spec)...)
	if old != nil {
		warnings = append(warnings, w.unloadWarnings(ctx, m.Ref(), specOnNodes(old), spec)...)
	}
	return warnings, nil
}

// oldModule returns the Module that an update replaces, or nil if there is none that can be read.
func oldModule(request *admissionv1.AdmissionRequest) *accept.Module {
	if request.Operation != admissionv1.Update {
		return nil
	}
	old := &accept.Module{}
	if err := json.Unmarshal(request.OldObject.Raw, old); err != nil {
		return nil
	}
	return old
}

// specProblems also applies the rules for an edit, unless old is nil.
func specProblems(ref v1beta1.ModuleRef, spec *v1beta1.ModuleSpec, old *accept.Module) field.ErrorList {
	problems := validate.Module(ref, spec)
	if old != nil {
		problems = append(problems, validate.Update(specOnNodes(old), spec)...)
	}
	return problems
}

// writtenSpec returns nil if the spec cannot be decoded.
func writtenSpec(m *accept.Module) *v1beta1.ModuleSpec {
	spec, _, _ := m.WrittenSpec()
	return spec
}

// specOnNodes returns a stored Module's spec, or nil if the nodes run another.
func specOnNodes(m *accept.Module) *v1beta1.ModuleSpec {
	if wasRefused(m.Status.Conditions) {
		return nil
	}
	return writtenSpec(m)
}

// wasRefused reports whether the hooks refused an object's spec. The nodes do not run a refused spec, so an edit is not
// compared with it. Otherwise the webhook could stop the user from going back to the spec that the nodes do run.
func wasRefused(conditions []metav1.Condition) bool {
	return meta.IsStatusConditionFalse(conditions, v1beta1.ConditionAccepted)
}

func checkManagedClusterModule(request *admissionv1.AdmissionRequest) ([]string, *apierrors.StatusError) {
	var m, old hubapi.ManagedClusterModule
	if err := json.Unmarshal(request.Object.Raw, &m); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	lastapplied.RestoreManagedClusterModule(&m.ObjectMeta, &m.Spec)
	var oldSpec *hubapi.ManagedClusterModuleSpec
	err := json.Unmarshal(request.OldObject.Raw, &old)
	lastapplied.RestoreManagedClusterModule(&old.ObjectMeta, &old.Spec)
	if err == nil && equality.Semantic.DeepEqual(old.Spec, m.Spec) {
		return nil, nil
	}
	if err == nil && !wasRefused(old.Status.Conditions) {
		oldSpec = &old.Spec
	}
	if problems := validate.ManagedClusterModule(m.Name, oldSpec, &m.Spec); len(problems) > 0 {
		kind := hubapi.GroupVersion.WithKind(hubapi.KindManagedClusterModule).GroupKind()
		return nil, apierrors.NewInvalid(kind, m.Name, problems)
	}
	return validate.Warnings(&m.Spec.ModuleSpec), nil
}

// checkSpec is for a kind whose rules need nothing but its name and its spec.
func checkSpec[Spec any](
	request *admissionv1.AdmissionRequest, rules func(name string, spec *Spec) field.ErrorList,
) *apierrors.StatusError {
	var object, old struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              Spec `json:"spec"`
	}
	if err := json.Unmarshal(request.Object.Raw, &object); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if json.Unmarshal(request.OldObject.Raw, &old) == nil && equality.Semantic.DeepEqual(old.Spec, object.Spec) {
		return nil
	}
	if problems := rules(object.Name, &object.Spec); len(problems) > 0 {
		kind := schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}
		return apierrors.NewInvalid(kind, object.Name, problems)
	}
	return nil
}

// checkNamespaceDeletion refuses if the namespace holds Modules. The API server sends only namespaces that have the
// label v1beta1.NamespaceLabel, but the label may be out of date, so the webhook lists the Modules itself.
func (w *Webhook) checkNamespaceDeletion(ctx context.Context, name string) *apierrors.StatusError {
	// If the Modules cannot be listed, the deletion is allowed.
	modules, _ := w.ModulesIn(ctx, name)
	if len(modules) == 0 {
		return nil
	}
	const message = "namespace %s holds Modules, and deleting it would unload them; delete them first: %s"
	names := statusmsg.JoinFirst(modules, 10, ", ")
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusForbidden,
		Reason:  metav1.StatusReasonForbidden,
		Message: fmt.Sprintf(message, name, names),
	}}
}

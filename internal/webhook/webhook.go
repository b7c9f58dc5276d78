// Package webhook answers the API server's admission requests.
package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

const maxRequestBytes = 8 << 20

// Webhook holds what the rules need to know of the cluster.
type Webhook struct {
	// ModulesIn returns the names of a namespace's Modules.
	ModulesIn func(ctx context.Context, namespace string) ([]string, error)
	// ServesDRA reports whether the cluster has the API of Kubernetes 1.34.
	ServesDRA func(ctx context.Context) bool
}

// ServeHTTP answers one AdmissionReview.
func (w *Webhook) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(out, in.Body, maxRequestBytes)).Decode(&review); err != nil || review.Request == nil {
		http.Error(out, "the body is not an AdmissionReview", http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID}
	var refusal *apierrors.StatusError
	switch review.Request.Kind.Kind {
	case v1beta1.KindModule:
		response.Warnings, refusal = w.module(in.Context(), review.Request)
	case hubapi.KindManagedClusterModule:
		response.Warnings, refusal = managedClusterModule(review.Request)
	default:
		refusal = w.namespace(in.Context(), review.Request.Name)
	}
	if response.Allowed = refusal == nil; refusal != nil {
		response.Result = &refusal.ErrStatus
	}
	review.Request, review.Response = nil, response
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(&review)
}

// module is not asked about an update that leaves the spec alone, such as a finalizer's removal.
func (w *Webhook) module(ctx context.Context, request *admissionv1.AdmissionRequest) ([]string, *apierrors.StatusError) {
	var m, old accept.Module
	if err := json.Unmarshal(request.Object.Raw, &m); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	spec, err := m.DecodeSpec()
	if err != nil {
		return nil, apierrors.NewBadRequest("spec: " + err.Error())
	}
	faults := validate.New(m.Ref(), spec)
	if request.Operation == admissionv1.Update && json.Unmarshal(request.OldObject.Raw, &old) == nil {
		faults = validate.Existing(m.Ref(), spec)
		// A refused spec is not what the nodes have, and must not bar the way back.
		if oldSpec, err := old.DecodeSpec(); err == nil && !meta.IsStatusConditionFalse(old.Status.Conditions, v1beta1.ConditionAccepted) {
			faults = append(faults, validate.Update(oldSpec, spec)...)
		}
	}
	faults = append(faults, validate.Cycle(m.Ref(), spec, nil)...)
	if spec.DRA != nil && !w.ServesDRA(ctx) {
		faults = append(faults, field.Forbidden(field.NewPath("spec", "dra"), "needs Kubernetes 1.34"))
	}
	if len(faults) > 0 {
		return nil, apierrors.NewInvalid(v1beta1.GroupVersion.WithKind(v1beta1.KindModule).GroupKind(), m.Name, faults)
	}
	return validate.Warnings(spec), nil
}

func managedClusterModule(request *admissionv1.AdmissionRequest) ([]string, *apierrors.StatusError) {
	var m, old hubapi.ManagedClusterModule
	if err := json.Unmarshal(request.Object.Raw, &m); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	var oldSpec *hubapi.ManagedClusterModuleSpec
	if json.Unmarshal(request.OldObject.Raw, &old) == nil && !meta.IsStatusConditionFalse(old.Status.Conditions, v1beta1.ConditionAccepted) {
		oldSpec = &old.Spec
	}
	if faults := validate.ManagedClusterModule(m.Name, oldSpec, &m.Spec); len(faults) > 0 {
		return nil, apierrors.NewInvalid(hubapi.GroupVersion.WithKind(hubapi.KindManagedClusterModule).GroupKind(), m.Name, faults)
	}
	return validate.Warnings(&m.Spec.ModuleSpec), nil
}

// namespace goes by the Modules and not by the label that brought the request here, which may be stale.
func (w *Webhook) namespace(ctx context.Context, name string) *apierrors.StatusError {
	modules, _ := w.ModulesIn(ctx, name) // what cannot be known does not block
	if len(modules) == 0 {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
		Message: fmt.Sprintf("namespace %s holds Modules, and deleting it would unload them; delete them first: %s", name, statusmsg.JoinFirst(modules, 10, ", ")),
	}}
}

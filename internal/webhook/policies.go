package webhook

import (
	"context"
	"encoding/json"
	"log/slog"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/decide/impact"
	"github.com/kernelmodules/kernel-modules/internal/decide/lastapplied"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
)

// checkPolicy validates a KernelModulePolicy, and warns of the Modules that it takes from nodes.
func (w *Webhook) checkPolicy(
	ctx context.Context, request *admissionv1.AdmissionRequest,
) ([]string, *apierrors.StatusError) {
	if refusal := checkSpec(request, validate.KernelModulePolicy); refusal != nil {
		return nil, refusal
	}
	var policy v1alpha1.KernelModulePolicy
	if err := json.Unmarshal(request.Object.Raw, &policy); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	lastapplied.RestorePolicy(&policy.ObjectMeta, &policy.Spec)
	stored, err := w.Modules(ctx)
	if err != nil {
		slog.Warn("cannot list the Modules that a policy may deny", "policy", policy.Name, "error", err)
	}
	var modules []*v1beta1.Module
	for _, m := range stored {
		if spec := writtenSpec(m); spec != nil {
			modules = append(modules, withSpec(m, spec))
		}
	}
	denials := impact.Denials([]*v1alpha1.KernelModulePolicy{&policy}, modules)
	return append(validate.PolicyWarnings(&policy.Spec), w.warningsOf(ctx, denials)...), nil
}

// denialWarnings warns of the policies that keep a Module's new spec off nodes.
func (w *Webhook) denialWarnings(ctx context.Context, m *accept.Module, spec *v1beta1.ModuleSpec) []string {
	policies, err := w.Policies(ctx)
	if err != nil {
		slog.Warn("cannot list the policies that may deny a Module", "module", m.Ref().String(), "error", err)
	}
	return w.warningsOf(ctx, impact.Denials(policies, []*v1beta1.Module{withSpec(m, spec)}))
}

func withSpec(m *accept.Module, spec *v1beta1.ModuleSpec) *v1beta1.Module {
	return &v1beta1.Module{ObjectMeta: m.ObjectMeta, Spec: *spec, Status: m.Status}
}

func (w *Webhook) warningsOf(ctx context.Context, denials []*impact.Denial) (warnings []string) {
	if len(denials) == 0 {
		return nil
	}
	err := w.EachNode(ctx, func(node *corev1.Node) {
		for _, denial := range denials {
			denial.Count(node.Labels)
		}
	})
	for _, denial := range denials {
		if warning := denial.Warning(err == nil); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

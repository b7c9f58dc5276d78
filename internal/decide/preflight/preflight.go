// Package preflight decides what a PreflightValidation has to check, and what its status says. It does no I/O.
package preflight

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Verdict is the result for one image, or for one Module.
type Verdict struct {
	Status, Reason string
	Findings       []v1beta2.Finding
}

// Pass returns a success.
func Pass(format string, args ...any) Verdict {
	return Verdict{Status: v1beta2.VerificationSuccess, Reason: fmt.Sprintf(format, args...)}
}

// Fail returns a failure.
func Fail(format string, args ...any) Verdict {
	return Verdict{Status: v1beta2.VerificationFailure, Reason: fmt.Sprintf(format, args...)}
}

// Wait returns a verdict that is not one yet.
func Wait(format string, args ...any) Verdict {
	return Verdict{Status: v1beta2.VerificationInProgress, Reason: fmt.Sprintf(format, args...)}
}

// Check is the work for one Module: a verdict that needs no image, or else the images.
type Check struct {
	Module  *nodeplan.Module
	Verdict Verdict
	Wants   []*imageplan.Want
}

// Plan returns the check of a Module.
func Plan(p *v1beta2.PreflightValidation, m *nodeplan.Module, nodes []*nodeplan.Node) *Check {
	check, kernel := &Check{Module: m}, p.Spec.KernelVersion
	switch accepted := meta.FindStatusCondition(m.Status.Conditions, v1beta1.ConditionAccepted); {
	case m.Spec == nil && (accepted == nil || accepted.Status != metav1.ConditionFalse):
		check.Verdict = Wait("the Module has not been accepted yet")
	case m.Spec == nil:
		check.Verdict = Fail("the Module is refused: %s", accepted.Message)
	case m.Spec.ModuleLoader == nil:
		check.Verdict = Pass("the Module loads no kernel module")
	case len(m.Spec.ModuleLoader.Container.KernelMappings) == 0:
		check.Verdict = Pass("the Module loads from the kernel's own tree, which cannot be seen before that kernel is installed")
	}
	if check.Verdict.Status != "" {
		return check
	}

	subject := &imageplan.Subject{Module: m.Ref(), Namespace: m.Namespace, Spec: m.Spec, Owner: corev1.ObjectReference{
		APIVersion: v1beta2.GroupVersion.String(), Kind: v1beta2.KindPreflightValidation, Name: p.Name, UID: p.UID,
	}}
	targets := targetsOf(m, kernel, nodes)
	for _, t := range targets {
		if t.match.Err != nil {
			return &Check{Module: m, Verdict: Fail("kernel %s on %s: %v", kernel, t.architecture, t.match.Err)}
		}
		want := &imageplan.Want{Subject: subject, Match: t.match, Trial: !p.Spec.PushBuiltImage}
		want.Recorded.ImageKey = v1beta1.ImageKey{Image: t.match.Config.ContainerImage, Kernel: kernel, Architecture: t.architecture}
		check.Wants = append(check.Wants, want)
	}
	return check
}

type target struct {
	match        *mapping.Match
	architecture string
}

// targetsOf returns what the Module's nodes would get. Without any, each mapping that could match stands for one.
func targetsOf(m *nodeplan.Module, kernel string, nodes []*nodeplan.Node) []target {
	resolver := mapping.NewResolver(m.Ref(), m.Spec)
	selector := nodeplan.WithoutReadyLabels(m.Spec.Selector)
	var targets []target
	add := func(match *mapping.Match, architecture string) {
		if t := (target{match, cmp.Or(architecture, runtime.GOARCH)}); !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	for _, node := range nodes {
		_, hasIt := node.Labels[m.Ref().ReadyLabel()]
		if mapping.Selects(selector, node.Labels) && !node.KeepsOut(m.Spec, hasIt) {
			add(resolver.Match(kernel, node.Labels), node.Architecture)
		}
	}
	if len(targets) == 0 {
		for _, match := range resolver.Matches(kernel) {
			add(match, string(cmp.Or(match.NodeSelector[corev1.LabelArchStable], selector[corev1.LabelArchStable])))
		}
	}
	if len(targets) == 0 {
		add(resolver.Match(kernel, nil), "")
	}
	slices.SortFunc(targets, func(a, b target) int {
		return cmp.Or(strings.Compare(a.architecture, b.architecture), strings.Compare(a.match.Config.ContainerImage, b.match.Config.ContainerImage))
	})
	return targets
}

// Inputs identifies all that a Module's result depends on, the registry aside. A success stands until it changes.
func Inputs(p *v1beta2.PreflightValidation, m *nodeplan.Module, dockerfiles []string) string {
	return mapping.Hash(p.Spec, m.UID, m.Spec, dockerfiles)
}

// Of returns what the state of an image that is not there means for its Module.
func Of(image v1beta1.ImageStatus) Verdict {
	switch image.State {
	case imageplan.Passed:
		return Pass("image %s can be made, and was not pushed%s", image.Image, remark(image.Message))
	case v1beta1.ReasonBuilding, v1beta1.ReasonSigning:
		return Wait("%s image %s: %s", image.State, image.Image, image.Message)
	}
	return Fail("%s for image %s: %s", image.State, image.Image, image.Message)
}

// Found returns what a finding about an image means for its Module.
func Found(image string, finding v1beta2.Finding) Verdict {
	verdict := Fail("%s: %s", image, finding.Message)
	if finding.Fits {
		verdict = Pass("image %s has the module for %s%s", image, finding.Architecture, remark(finding.Message))
	}
	verdict.Findings = []v1beta2.Finding{finding}
	return verdict
}

func remark(note string) string {
	if note == "" {
		return ""
	}
	return "; " + note
}

// Worst returns a Module's verdict from those of its images.
func Worst(verdicts []Verdict) Verdict {
	var findings []v1beta2.Finding
	for _, v := range verdicts {
		findings = append(findings, v.Findings...)
	}
	for _, status := range []string{v1beta2.VerificationFailure, v1beta2.VerificationInProgress} {
		if i := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Status == status }); i >= 0 {
			return Verdict{status, verdicts[i].Reason, findings}
		}
	}
	reasons := make([]string, len(verdicts))
	for i, v := range verdicts {
		reasons[i] = v.Reason
	}
	return Pass("%s", statusmsg.JoinFirst(reasons, 3, "; "))
}

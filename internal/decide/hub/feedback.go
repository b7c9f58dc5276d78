package hub

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// This file asks a spoke's agent for single values, which it sends whatever its feature gates.

func parts(loader, plugin, dra *v1beta1.NodeCounts) map[string]*v1beta1.NodeCounts {
	return map[string]*v1beta1.NodeCounts{"moduleLoader": loader, "devicePlugin": plugin, "dra": dra}
}

func feedbackPaths(withReport bool) []ocm.JSONPath {
	paths := []ocm.JSONPath{
		{Name: "revision", Path: ".metadata.annotations." + strings.ReplaceAll(revisionAnnotation, ".", `\.`)},
		{Name: "generation", Path: ".metadata.generation"},
	}
	fields := []string{"observedGeneration"}
	for _, part := range slices.Sorted(maps.Keys(parts(nil, nil, nil))) {
		fields = append(fields, part+".nodesMatchingSelectorNumber", part+".desiredNumber", part+".availableNumber")
	}
	if withReport {
		fields = append(fields, "report")
	}
	for _, field := range fields {
		paths = append(paths, ocm.JSONPath{Name: field, Path: ".status." + field})
	}
	for _, field := range []string{"status", "reason", "message"} {
		paths = append(paths, ocm.JSONPath{Name: "ready." + field, Path: `.status.conditions[?(@.type=="Ready")].` + field})
	}
	return paths
}

// summaryOf returns as much of a spoke's status as the single values give.
func summaryOf(work *ocm.ManifestWork) *v1beta1.ModuleStatus {
	status := &v1beta1.ModuleStatus{
		ObservedGeneration: work.Feedback("observedGeneration").Integer,
		ModuleLoader:       &v1beta1.NodeCounts{}, DevicePlugin: &v1beta1.NodeCounts{}, DRA: &v1beta1.NodeCounts{},
	}
	for part, counts := range parts(status.ModuleLoader, status.DevicePlugin, status.DRA) {
		number := func(field string) int32 { return int32(min(max(work.Feedback(part+"."+field).Integer, 0), 1<<20)) }
		*counts = v1beta1.NodeCounts{NodesMatchingSelectorNumber: number("nodesMatchingSelectorNumber"), DesiredNumber: number("desiredNumber"), AvailableNumber: number("availableNumber")}
	}
	if ready := work.Feedback("ready.status").String; ready != "" {
		status.Conditions = []metav1.Condition{{
			Type: v1beta1.ConditionReady, Status: metav1.ConditionStatus(ready), Reason: work.Feedback("ready.reason").String, Message: work.Feedback("ready.message").String,
		}}
	}
	return status
}

// isCurrent reports whether the feedback is about the spec that the work holds.
func isCurrent(work *ocm.ManifestWork) bool {
	revision := work.Feedback("revision").String
	return (revision == "" || revision == manifestOf(work).Metadata.Annotations[revisionAnnotation]) &&
		work.Feedback("observedGeneration").Integer >= work.Feedback("generation").Integer
}

// answer returns a condition of a work, unless it is about an earlier generation.
func answer(work *ocm.ManifestWork, conditionType string) metav1.Condition {
	if c := meta.FindStatusCondition(work.Status.Conditions, conditionType); c != nil && (c.ObservedGeneration == 0 || c.ObservedGeneration >= work.Generation) {
		return *c
	}
	return metav1.Condition{}
}

// complaint returns why a spoke could not apply a work. The work's own condition only says that it could not.
func complaint(work *ocm.ManifestWork) string {
	for _, manifest := range work.Status.Resources.Manifests {
		if applied := meta.FindStatusCondition(manifest.Conditions, ocm.WorkApplied); applied != nil && applied.Status == metav1.ConditionFalse {
			return applied.Message
		}
	}
	return cmp.Or(answer(work, ocm.WorkDegraded).Message, answer(work, ocm.WorkApplied).Message)
}

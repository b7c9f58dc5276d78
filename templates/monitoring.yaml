{{- $rules := .Files.Get "monitoring/rules.yaml" | fromYaml }}
{{- $labels := include "kmod.monitoringLabels" (list . (dict "prometheus" "main" "component" "rules")) }}
{{- if not .Values.kernelModules.monitoring.enabled }}
{{- else if include "kmod.observability" (list . "clusterobservabilitymetricsrulesgroups") }}
{{- range $rules.groups }}
---
apiVersion: observability.deckhouse.io/v1alpha1
kind: ClusterObservabilityMetricsRulesGroup
metadata:
  name: {{ .name }}
  labels: {{ $labels }}
spec: {{ omit . "name" | toJson }}
{{- end }}
{{- else if has "prometheusrules.monitoring.coreos.com" .Values.kernelModules.internal.served }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kernel-modules
  namespace: {{ include "kmod.namespace" . }}
  labels: {{ $labels }}
spec: {{ toJson $rules }}
{{- end }}
---
{{- $dashboard := .Files.Get "monitoring/dashboard.json" | toJson }}
{{- if not .Values.kernelModules.monitoring.enabled }}
{{- else if has "grafanadashboarddefinitions.deckhouse.io" .Values.kernelModules.internal.served }}
{{- $labels := dict "prometheus.deckhouse.io/grafana-dashboard" "" "observability.deckhouse.io/skip-dashboard-conversion" "" }}
apiVersion: deckhouse.io/v1
kind: GrafanaDashboardDefinition
metadata:
  name: d8-kernel-modules
  labels: {{ include "kmod.monitoringLabels" (list . $labels) }}
spec:
  folder: Kubernetes Cluster
  definition: {{ $dashboard }}
{{- else }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: dashboard
  namespace: {{ include "kmod.namespace" . }}
  labels: {{ include "kmod.monitoringLabels" (list . (dict "grafana_dashboard" "1")) }}
data:
  kernel-modules.json: {{ $dashboard }}
{{- end }}
{{- if and .Values.kernelModules.monitoring.enabled (include "kmod.observability" (list . "clusterobservabilitydashboards")) }}
---
apiVersion: observability.deckhouse.io/v1alpha1
kind: ClusterObservabilityDashboard
metadata:
  name: d8-kernel-modules
  labels: {{ include "kmod.monitoringLabels" (list . (dict "observability.deckhouse.io/dashboard-origin" "module")) }}
  annotations:
    metadata.deckhouse.io/category: Kubernetes Cluster
spec:
  definition: {{ $dashboard }}
{{- end }}

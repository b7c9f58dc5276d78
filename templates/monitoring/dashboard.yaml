{{- if not .Values.kernelModules.monitoring.enabled }}
{{- else if has "grafanadashboarddefinitions.deckhouse.io" .Values.kernelModules.internal.served }}
apiVersion: deckhouse.io/v1
kind: GrafanaDashboardDefinition
metadata:
  name: d8-kernel-modules
  labels: {{ include "kmod.monitoringLabels" (list . dict) }}
spec:
  folder: Kubernetes Cluster
  definition: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- else }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: dashboard
  namespace: {{ include "kmod.namespace" . }}
  labels: {{ include "kmod.monitoringLabels" (list . (dict "grafana_dashboard" "1")) }}
data:
  kernel-modules.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}

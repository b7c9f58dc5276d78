{{- if and .Values.kernelModules.monitoring.enabled (has "prometheusrules.monitoring.coreos.com" .Values.kernelModules.internal.served) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kernel-modules
  namespace: {{ include "kmod.namespace" . }}
  labels: {{ include "kmod.monitoringLabels" (list . (dict "prometheus" "main" "component" "rules")) }}
spec: {{ .Files.Get "monitoring/rules.yaml" | fromYaml | toJson }}
{{- end }}

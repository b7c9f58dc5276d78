{{- if and .Values.kernelModules.monitoring.enabled (has "servicemonitors.monitoring.coreos.com" .Values.kernelModules.internal.served) }}
apiVersion: v1
kind: Secret
metadata:
  name: scraper-token
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: scraper
    # nelm would create it beside its ServiceAccount, and a token without one is deleted.
    werf.io/weight: "1"
type: kubernetes.io/service-account-token
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kernel-modules
  namespace: {{ include "kmod.namespace" . }}
  labels: {{ include "kmod.monitoringLabels" (list . (dict "prometheus" "main")) }}
spec:
  jobLabel: module
  selector:
    matchLabels:
      app: metrics
  endpoints:
    - port: https
      scheme: https
      # The label "namespace" is a Module's.
      honorLabels: true
      authorization:
        credentials: {name: scraper-token, key: token}
      tlsConfig:
        serverName: metrics.{{ include "kmod.namespace" . }}.svc
        ca:
          secret: {name: webhook-tls, key: ca.crt}
{{- end }}

{{- if .Values.kernelModules.monitoring.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: scraper
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: scraper
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
rules:
  - apiGroups: [apps]
    resources: [deployments/prometheus-metrics]
    resourceNames: [metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scraper
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: scraper}
subjects:
  - {kind: ServiceAccount, name: scraper, namespace: {{ include "kmod.namespace" . }}}
{{- end }}

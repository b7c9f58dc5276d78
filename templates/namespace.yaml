apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "kmod.namespace" . }}
  labels:
    {{- include "kmod.moduleLabels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: privileged
    security.deckhouse.io/pod-policy: privileged
    prometheus.deckhouse.io/monitor-watcher-enabled: "true"
    prometheus.deckhouse.io/rules-watcher-enabled: "true"
  annotations:
    {{- /* It tells the orphans hook which plugins Helm has last acted on. */}}
    {{- $names := list }}
    {{- range .Values.kernelModules.internal.plugins }}{{ $names = append $names (printf "%s/%s/%s" .kind .namespace .name) }}{{ end }}
    kmm.node.kubernetes.io/plugins: {{ join " " $names | sha256sum | quote }}

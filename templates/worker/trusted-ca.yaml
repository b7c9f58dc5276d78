{{- with .Values.kernelModules.trustedCA }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: trusted-ca
  namespace: {{ include "kmod.namespace" $ }}
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
data:
  ca.crt: {{ quote . }}
{{- end }}

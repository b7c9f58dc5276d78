{{- with (.Values.kernelModules.registry).dockercfg }}
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: {{ include "kmod.namespace" $ }}
  labels:
    {{- include "kmod.moduleLabels" . | nindent 4 }}
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: {{ quote . }}
{{- end }}

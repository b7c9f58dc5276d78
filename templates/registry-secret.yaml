{{- with (.Values.kernelModules.registry).dockercfg }}
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: {{ include "kmod.namespace" $ }}
  labels:
    module: kernel-modules
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: {{ quote . }}
{{- end }}

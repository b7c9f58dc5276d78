{{- if not (hasKey .Values.kernelModules.internal "plugins") }}
{{- fail "the modules hook has not set kernelModules.internal.plugins, and rendering without it would delete every device plugin" }}
{{- end }}
{{- /* What a user wrote stays inside JSON strings, where neither a template nor YAML reads it. */}}
{{- range .Values.kernelModules.internal.plugins }}
{{- $object := mustFromJson .json }}
{{- /* Helm would patch every DaemonSet at every upgrade over this null. */}}
{{- with $object.spec.template }}{{ $_ := unset .metadata "creationTimestamp" }}{{ end }}
---
apiVersion: {{ $object.apiVersion }}
kind: {{ $object.kind }}
metadata:
  name: {{ toJson .name }}
  {{- with .namespace }}
  namespace: {{ toJson . }}
  {{- end }}
  labels: {{ toJson $object.metadata.labels }}
  annotations: {{- include "kmod.untracked" . | nindent 4 }}
spec: {{ toJson $object.spec }}
{{- end }}

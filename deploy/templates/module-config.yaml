apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata:
  name: kernel-modules
spec:
  enabled: true
  version: 1
  {{- with .Values.settings }}
  settings: {{ toJson . }}
  {{- end }}

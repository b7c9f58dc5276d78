{{- /* What the webhook's and the exporter's pods have in common. */}}
{{- define "kmod.serverSecurityContext" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 64535
  runAsGroup: 64535
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "kmod.serverProbes" -}}
readinessProbe:
  httpGet: {scheme: HTTPS, port: 9443, path: /readyz}
  periodSeconds: 5
  timeoutSeconds: 5
livenessProbe:
  httpGet: {scheme: HTTPS, port: 9443, path: /readyz}
  periodSeconds: 30
  timeoutSeconds: 10
  failureThreshold: 5
{{- end }}

{{- /* A Deployment's disruption budget, which never holds up a drain for one replica. Takes the component's name. */}}
{{- define "kmod.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ . }}
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app: {{ . }}
{{- end }}

{{- /* A workload's VerticalPodAutoscaler, on Deckhouse. Takes a dict of root, kind, name, container, maxMemory and, optionally, fixed.
It sets the requests of new pods only, because the mode for running ones differs between Deckhouse's versions. */}}
{{- define "kmod.autoscaler" -}}
{{- if and (include "kmod.onDeckhouse" .root) (has "verticalpodautoscalers.autoscaling.k8s.io" .root.Values.kernelModules.internal.served) -}}
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata:
  name: {{ .name }}
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" .name | nindent 4 }}
spec:
  targetRef: {apiVersion: apps/v1, kind: {{ .kind }}, name: {{ .name }}}
  updatePolicy:
    updateMode: {{ if .fixed }}"Off"{{ else }}Initial{{ end }}
  resourcePolicy:
    containerPolicies:
      - containerName: {{ .container }}
        minAllowed: {cpu: 10m, memory: 32Mi}
        maxAllowed: {cpu: 200m, memory: {{ .maxMemory }}}
{{- end }}
{{- end }}

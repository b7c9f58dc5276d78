{{- $settings := .Values.kernelModules }}
{{- $certificate := $settings.internal.certificate }}
{{- $values := .Values | toJson | fromJson }}
{{- $redundant := and $settings.internal.multiNode (dig "kernelModules" "highAvailability" (dig "global" "highAvailability" true $values) $values) }}
apiVersion: v1
kind: Secret
metadata:
  name: webhook-tls
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "webhook" | nindent 4 }}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $certificate.crt }}
  tls.key: {{ b64enc $certificate.key }}
  ca.crt: {{ b64enc $certificate.ca }}
---
apiVersion: v1
kind: Service
metadata:
  name: webhook
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "webhook" | nindent 4 }}
spec:
  selector:
    app: webhook
  ports:
    - {name: https, port: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: webhook
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "webhook" | nindent 4 }}
  annotations: {{- include "kmod.untracked" . | nindent 4 }}
spec:
  replicas: {{ if $redundant }}2{{ else }}1{{ end }}
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app: webhook
  template:
    metadata:
      labels: {{- include "kmod.labels" "webhook" | nindent 8 }}
      annotations:
        checksum/certificate: {{ sha256sum $certificate.crt | quote }}
    spec:
      serviceAccountName: webhook
      {{- include "kmod.pullSecrets" . | nindent 6 }}
      enableServiceLinks: false
      priorityClassName: system-cluster-critical
      {{- include "kmod.placement" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app: webhook
      securityContext:
        runAsNonRoot: true
        runAsUser: 64535
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: webhook
          image: {{ include "kmod.image" (list . "webhook") | quote }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 9443, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: webhook-tls}
{{- if $redundant }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: webhook
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "webhook" | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app: webhook
{{- end }}

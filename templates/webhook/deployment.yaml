{{- $settings := .Values.kernelModules }}
{{- $certificate := $settings.internal.certificate }}
{{- $values := .Values | toJson | fromJson }}
{{- $requested := dig "global" "discovery" "clusterControlPlaneIsHighlyAvailable" true $values }}
{{- $requested = dig "global" "highAvailability" $requested $values }}
{{- $requested = dig "kernelModules" "highAvailability" $requested $values }}
{{- $redundant := and $settings.internal.multiNode $requested }}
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
    - {name: https, port: 9443, targetPort: https}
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
      labels: {{- include "kmod.podLabels" "webhook" | nindent 8 }}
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
      {{- include "kmod.serverSecurityContext" . | nindent 6 }}
      containers:
        - name: webhook
          image: {{ include "helm_lib_module_image" (list . "webhook") | quote }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports:
            - {name: https, containerPort: 9443}
          resources:
            requests: {cpu: 10m, memory: 32Mi, ephemeral-storage: 50Mi}
          {{- include "kmod.serverProbes" . | nindent 10 }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: webhook-tls}
---
{{ include "kmod.disruptionBudget" "webhook" }}
---
{{ include "kmod.autoscaler" (dict "root" . "kind" "Deployment" "name" "webhook" "container" "webhook" "maxMemory" "256Mi") }}

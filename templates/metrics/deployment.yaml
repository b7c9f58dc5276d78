{{- if .Values.kernelModules.monitoring.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: metrics
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
spec:
  selector:
    app: metrics
  ports:
    - {name: https, port: 9443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
  annotations: {{- include "kmod.untracked" . | nindent 4 }}
spec:
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app: metrics
  template:
    metadata:
      labels: {{- include "kmod.podLabels" "metrics" | nindent 8 }}
      annotations:
        checksum/certificate: {{ sha256sum .Values.kernelModules.internal.certificate.crt | quote }}
    spec:
      serviceAccountName: metrics
      {{- include "kmod.pullSecrets" . | nindent 6 }}
      enableServiceLinks: false
      {{- if include "kmod.onDeckhouse" . }}
      priorityClassName: cluster-low
      {{- end }}
      {{- include "kmod.placement" . | nindent 6 }}
      {{- include "kmod.serverSecurityContext" . | nindent 6 }}
      containers:
        - name: exporter
          image: {{ include "helm_lib_module_image" (list . "webhook") | quote }}
          command: [/usr/bin/exporter]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports:
            - {name: https, containerPort: 9443}
          resources:
            requests: {cpu: 10m, memory: 48Mi, ephemeral-storage: 50Mi}
          {{- include "kmod.serverProbes" . | nindent 10 }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: webhook-tls}
---
{{ include "kmod.disruptionBudget" "metrics" }}
---
{{ include "kmod.autoscaler" (dict "root" . "kind" "Deployment" "name" "metrics" "container" "exporter" "maxMemory" "1Gi") }}
{{- end }}

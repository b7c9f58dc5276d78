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
    - {name: https, port: 9443}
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
      labels: {{- include "kmod.labels" "metrics" | nindent 8 }}
      annotations:
        checksum/certificate: {{ sha256sum .Values.kernelModules.internal.certificate.crt | quote }}
    spec:
      serviceAccountName: metrics
      {{- include "kmod.pullSecrets" . | nindent 6 }}
      enableServiceLinks: false
      {{- if include "kmod.enabled" (list . "priority-class") }}
      priorityClassName: cluster-low
      {{- end }}
      {{- include "kmod.placement" . | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 64535
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: exporter
          image: {{ include "kmod.image" (list . "webhook") | quote }}
          command: [/usr/bin/exporter]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 48Mi}
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 9443, path: /readyz}
            timeoutSeconds: 5
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: webhook-tls}
{{- end }}

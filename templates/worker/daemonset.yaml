{{- $settings := .Values.kernelModules }}
{{- $worker := $settings.worker }}
{{- $roleARN := ($settings.ecr).roleARN }}
{{- if not $settings.internal.rival }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: worker
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
  annotations: {{- include "kmod.untracked" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      app: worker
  updateStrategy:
    rollingUpdate:
      # Stopping a worker unloads nothing, so many may restart at once.
      maxUnavailable: 25%
  template:
    metadata:
      labels: {{- include "kmod.labels" "worker" | nindent 8 }}
      {{- with $settings.trustedCA }}
      annotations:
        checksum/trusted-ca: {{ sha256sum . | quote }}
      {{- end }}
    spec:
      serviceAccountName: worker
      {{- include "kmod.pullSecrets" . | nindent 6 }}
      # The worker may be loading the driver that the pod network needs.
      hostNetwork: true
      dnsPolicy: Default
      enableServiceLinks: false
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      {{- with $worker.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- include "kmod.affinity" . | nindent 6 }}
      containers:
        - name: worker
          image: {{ include "kmod.image" (list . "worker") | quote }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          resources: {{ $worker.resources | default (dict "requests" (dict "cpu" "10m" "memory" "32Mi")) | toJson }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: LOG_LEVEL
              value: {{ $settings.logLevel | quote }}
            - name: HOST_FIRMWARE_DIR
              value: {{ $worker.firmwareDirectory | quote }}
            {{- if eq $settings.managementState "Unmanaged" }}
            - name: UNMANAGED
              value: "true"
            {{- end }}
            {{- if $worker.imageArchiveDirectory }}
            - name: ARCHIVE_DIR
              value: /archives
            {{- end }}
            {{- if $settings.trustedCA }}
            - name: SSL_CERT_DIR
              value: /etc/ssl/certs:/trusted-ca
            {{- end }}
            {{- with $roleARN }}
            - name: AWS_ROLE_ARN
              value: {{ quote . }}
            - name: AWS_WEB_IDENTITY_TOKEN_FILE
              value: /aws/token
            - name: AWS_EC2_METADATA_DISABLED
              value: "true"
            - name: AWS_ECR_DISABLE_CACHE
              value: "true"
            {{- end }}
            {{- include "kmod.proxyEnv" . | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/kernel-modules}
            - {name: modules, mountPath: /host/lib/modules, readOnly: true}
            # For containerd's mirrors and CAs, and for blacklists in modprobe.d.
            - {name: etc, mountPath: /host/etc}
            - {name: firmware, mountPath: /firmware}
            {{- if $worker.imageArchiveDirectory }}
            - {name: archives, mountPath: /archives, readOnly: true}
            {{- end }}
            {{- if $settings.trustedCA }}
            - {name: trusted-ca, mountPath: /trusted-ca, readOnly: true}
            {{- end }}
            {{- if $roleARN }}
            - {name: aws, mountPath: /aws, readOnly: true}
            {{- end }}
      volumes:
        - name: state
          hostPath: {path: /var/lib/kernel-modules, type: DirectoryOrCreate}
        - name: modules
          hostPath: {path: /lib/modules, type: DirectoryOrCreate}
        - name: etc
          hostPath: {path: /etc, type: Directory}
        - name: firmware
          hostPath: {path: {{ $worker.firmwareDirectory | quote }}, type: DirectoryOrCreate}
        {{- with $worker.imageArchiveDirectory }}
        - name: archives
          hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}
        {{- end }}
        {{- if $settings.trustedCA }}
        - name: trusted-ca
          configMap: {name: trusted-ca}
        {{- end }}
        {{- if $roleARN }}
        - name: aws
          projected:
            sources:
              - serviceAccountToken: {audience: sts.amazonaws.com, path: token}
        {{- end }}
{{- end }}

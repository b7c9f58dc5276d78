{{- $settings := .Values.kernelModules }}
{{- $worker := $settings.worker }}
{{- $roleARN := ($settings.ecr).roleARN }}
{{- $onDeckhouseNodes := include "kmod.onDeckhouseNodes" . }}
{{- if not $settings.internal.kmmController }}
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
      labels: {{- include "kmod.podLabels" "worker" | nindent 8 }}
      {{- with $settings.trustedCA }}
      annotations:
        checksum/trusted-ca: {{ sha256sum . | quote }}
      {{- end }}
    spec:
      serviceAccountName: worker
      {{- include "kmod.pullSecrets" . | nindent 6 }}
      # The worker may be loading the driver that the pod network needs.
      hostNetwork: true
      # If a kernel module is in use, the worker looks for the processes and mounts that use it.
      # It also reaches the node's other files through the root directory of process 1.
      hostPID: true
      dnsPolicy: Default
      enableServiceLinks: false
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      {{- with $worker.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- include "kmod.affinity" . | nindent 6 }}
      securityContext:
        runAsNonRoot: false
        runAsUser: 0
        runAsGroup: 0
      containers:
        - name: worker
          image: {{ include "helm_lib_module_image" (list . "worker") | quote }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          resources: {{ include "kmod.workerResources" $worker.resources }}
          # Each probe starts a process, so after the start they are rare. An outage of the API server fails none of them.
          startupProbe:
            exec: {command: [/usr/bin/worker, probe, live]}
            periodSeconds: 5
            timeoutSeconds: 20
            failureThreshold: 60
          readinessProbe:
            exec: {command: [/usr/bin/worker, probe, ready]}
            periodSeconds: 30
            timeoutSeconds: 20
          livenessProbe:
            exec: {command: [/usr/bin/worker, probe, live]}
            periodSeconds: 120
            timeoutSeconds: 20
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: LOG_LEVEL
              value: {{ $settings.logLevel | quote }}
            - name: HOST_FIRMWARE_DIR
              value: {{ $worker.firmwareDirectory | quote }}
            {{- with $worker.commandTimeout }}
            - name: COMMAND_TIMEOUT
              value: {{ quote . }}
            {{- end }}
            {{- if $onDeckhouseNodes }}
            # Deckhouse's proxy on each node. No Service can be reached until Cilium runs.
            - name: KUBERNETES_SERVICE_HOST
              value: 127.0.0.1
            - name: KUBERNETES_SERVICE_PORT
              value: "6445"
            {{- end }}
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
            - {name: state, mountPath: /var/lib/d8-kernel-modules}
            - {name: modules, mountPath: /host/lib/modules, readOnly: true}
            # For containerd's mirrors and CAs, and for modprobe.d, where the root of process 1 cannot be read.
            - {name: etc, mountPath: /host/etc, readOnly: true}
            - {name: firmware, mountPath: /firmware}
            {{- if $onDeckhouseNodes }}
            - {name: deckhouse-cas, mountPath: /host/opt/deckhouse/share/ca-certificates, readOnly: true}
            {{- end }}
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
          hostPath: {path: /var/lib/d8-kernel-modules, type: DirectoryOrCreate}
        - name: modules
          hostPath: {path: /lib/modules, type: DirectoryOrCreate}
        - name: etc
          hostPath: {path: /etc, type: Directory}
        - name: firmware
          hostPath: {path: {{ $worker.firmwareDirectory | quote }}, type: DirectoryOrCreate}
        {{- if $onDeckhouseNodes }}
        - name: deckhouse-cas
          hostPath: {path: /opt/deckhouse/share/ca-certificates, type: DirectoryOrCreate}
        {{- end }}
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
---
{{ include "kmod.autoscaler" (dict "root" . "kind" "DaemonSet" "name" "worker" "container" "worker" "maxMemory" "256Mi" "fixed" $worker.resources) }}
{{- end }}

apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "operator.stateNamespace" . }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kernel-modules-operator
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kernel-modules-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kernel-modules-operator}
subjects:
  - {kind: ServiceAccount, name: kernel-modules-operator, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: v1
kind: Secret
metadata:
  name: kernel-modules-values
  namespace: {{ .Release.Namespace }}
data:
  values.yaml: {{ include "operator.values" . | b64enc }}
{{- with .Values.dockerConfig }}
---
apiVersion: v1
kind: Secret
metadata:
  name: kernel-modules-registry
  namespace: {{ $.Release.Namespace }}
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: {{ b64enc . }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kernel-modules-operator
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kernel-modules-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kernel-modules-operator
      annotations:
        checksum/values: {{ include "operator.values" . | sha256sum | quote }}
    spec:
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kernel-modules-operator
      {{- include "operator.pod" . | nindent 6 }}
          args: [start, --leader-elect, "--probe-address=:9651"]
          env:
            - {name: POD_NAMESPACE, value: {{ quote .Release.Namespace }}}
            - {name: ADDON_OPERATOR_NAMESPACE, value: {{ include "operator.stateNamespace" . }}}
            - {name: ADDON_OPERATOR_LISTEN_ADDRESS, value: 127.0.0.1}
            - {name: KUBE_CLIENT_QPS, value: "50"}
            - {name: KUBE_CLIENT_BURST, value: "100"}
          resources: {{ toJson .Values.resources }}
          readinessProbe:
            httpGet: {port: 9651, path: /healthz}
            periodSeconds: 5
            timeoutSeconds: 5

{{- if .Values.kernelModules.monitoring.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: metrics
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:kernel-modules:metrics
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
rules:
  - apiGroups: [kmm.sigs.x-k8s.io]
    resources: [modules, nodemodulesconfigs, preflightvalidations]
    verbs: [list, watch]
  - apiGroups: [kernel-modules.deckhouse.io]
    resources: [kernelmodulepolicies]
    verbs: [list]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: d8:kernel-modules:metrics
  labels: {{- include "kmod.labels" "metrics" | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "d8:kernel-modules:metrics"}
subjects:
  - {kind: ServiceAccount, name: metrics, namespace: {{ include "kmod.namespace" . }}}
{{- end }}

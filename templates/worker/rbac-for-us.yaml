apiVersion: v1
kind: ServiceAccount
metadata:
  name: worker
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:kernel-modules:worker
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
rules:
  - apiGroups: [kmm.sigs.x-k8s.io]
    resources: [nodemodulesconfigs]
    verbs: [list, watch]
  - apiGroups: [kmm.sigs.x-k8s.io]
    resources: [nodemodulesconfigs/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: d8:kernel-modules:worker
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: d8:kernel-modules:worker
subjects:
  - kind: ServiceAccount
    name: worker
    namespace: {{ include "kmod.namespace" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: worker
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [pull-secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: worker
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: worker
subjects:
  - kind: ServiceAccount
    name: worker
    namespace: {{ include "kmod.namespace" . }}

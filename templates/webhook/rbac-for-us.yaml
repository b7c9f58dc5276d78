apiVersion: v1
kind: ServiceAccount
metadata:
  name: webhook
  namespace: {{ include "kmod.namespace" . }}
  labels: {{- include "kmod.labels" "webhook" | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:kernel-modules:webhook
  labels: {{- include "kmod.labels" "webhook" | nindent 4 }}
rules:
  - apiGroups: [kmm.sigs.x-k8s.io]
    resources: [modules]
    verbs: [list]
  # To warn of a Module that a policy denies.
  - apiGroups: [kernel-modules.deckhouse.io]
    resources: [kernelmodulepolicies]
    verbs: [list]
  # To warn of an edit that takes a Module from many nodes.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: d8:kernel-modules:webhook
  labels: {{- include "kmod.labels" "webhook" | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: d8:kernel-modules:webhook
subjects:
  - kind: ServiceAccount
    name: webhook
    namespace: {{ include "kmod.namespace" . }}

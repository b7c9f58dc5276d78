{{- /* Deckhouse adds this to that subsystem's managers. Writing a Module is root on the nodes, so no namespace's role gets it. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:manage:permission:module:kernel-modules:edit
  labels:
    {{- include "kmod.moduleLabels" . | nindent 4 }}
    rbac.deckhouse.io/aggregate-to-infrastructure-as: manager
    rbac.deckhouse.io/kind: manage
    rbac.deckhouse.io/level: module
    rbac.deckhouse.io/namespace: {{ include "kmod.namespace" . }}
rules:
  - apiGroups: [kmm.sigs.x-k8s.io]
    resources: [modules, preflightvalidations]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [kernel-modules.deckhouse.io]
    resources: [kernelmodulepolicies]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [hub.kmm.sigs.x-k8s.io]
    resources: [managedclustermodules]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [deckhouse.io]
    resources: [moduleconfigs]
    resourceNames: [kernel-modules]
    verbs: [create, update, patch, delete]

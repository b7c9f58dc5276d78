{{- /* Deckhouse gives these to its access levels. Elsewhere, bind them yourself. Neither adds to Kubernetes' own roles. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:user-authz:kernel-modules:user
  labels:
    {{- include "kmod.moduleLabels" . | nindent 4 }}
  annotations:
    user-authz.deckhouse.io/access-level: User
rules:
  - apiGroups: [kmm.sigs.x-k8s.io]
    resources: [modules, nodemodulesconfigs, preflightvalidations]
    verbs: [get, list, watch]
  - apiGroups: [kernel-modules.deckhouse.io]
    resources: [kernelmodulepolicies]
    verbs: [get, list, watch]
  - apiGroups: [hub.kmm.sigs.x-k8s.io]
    resources: [managedclustermodules]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:user-authz:kernel-modules:cluster-admin
  labels:
    {{- include "kmod.moduleLabels" . | nindent 4 }}
  annotations:
    user-authz.deckhouse.io/access-level: ClusterAdmin
rules:
  - apiGroups: [kmm.sigs.x-k8s.io]
    resources: [modules, preflightvalidations]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [kernel-modules.deckhouse.io]
    resources: [kernelmodulepolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [hub.kmm.sigs.x-k8s.io]
    resources: [managedclustermodules]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]

{{- /* Deckhouse adds this to the viewers of the subsystem that module.yaml names. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:manage:permission:module:kernel-modules:view
  labels:
    {{- include "kmod.moduleLabels" . | nindent 4 }}
    rbac.deckhouse.io/aggregate-to-infrastructure-as: viewer
    rbac.deckhouse.io/kind: manage
    rbac.deckhouse.io/level: module
    rbac.deckhouse.io/namespace: {{ include "kmod.namespace" . }}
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
  - apiGroups: [deckhouse.io]
    resources: [moduleconfigs]
    resourceNames: [kernel-modules]
    verbs: [get, list, watch]

{{- if eq .Values.kernelModules.role "Spoke" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:kernel-modules:work-agent
  labels:
    {{- include "kmod.moduleLabels" . | nindent 4 }}
    open-cluster-management.io/aggregate-to-work: "true"
rules:
  - apiGroups: [kmm.sigs.x-k8s.io]
    resources: [modules]
    verbs: [get, list, watch, create, update, patch, delete]
{{- end }}

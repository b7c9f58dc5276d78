{{- /* RBAC cannot say "its own". A pod's token names its node. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: d8-kernel-modules-worker
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kmm.sigs.x-k8s.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [nodemodulesconfigs/status]
  matchConditions:
    - name: worker
      expression: request.userInfo.username == 'system:serviceaccount:{{ include "kmod.namespace" . }}:worker'
  validations:
    - expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [request.name]
      reason: Forbidden
      message: a worker may report only on its own node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: d8-kernel-modules-worker
  labels: {{- include "kmod.labels" "worker" | nindent 4 }}
spec:
  policyName: d8-kernel-modules-worker
  validationActions: [Deny]

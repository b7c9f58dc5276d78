# What Deckhouse has in a cluster, as far as this module meets it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: modules.deckhouse.io}
spec:
  group: deckhouse.io
  scope: Cluster
  names: {kind: Module, plural: modules}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: cluster-low}
value: 2000
---
# Deckhouse's webhook does this for a module whose module.yaml sets disable.confirmation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: confirm-disabling}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [deckhouse.io], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [moduleconfigs]}
  variables:
    - {name: latest, expression: "object == null ? oldObject : object"}
    - {name: disables, expression: "oldObject.spec.?enabled.orValue(false) && (object == null || !object.spec.?enabled.orValue(false))"}
  validations:
    - expression: "!variables.disables || variables.latest.metadata.?annotations[?'modules.deckhouse.io/allow-disabling'].orValue('') == 'true'"
      message: to disable this module, first annotate its ModuleConfig with modules.deckhouse.io/allow-disabling=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: confirm-disabling}
spec:
  policyName: confirm-disabling
  validationActions: [Deny]

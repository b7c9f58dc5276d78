---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  labels:
    backup.deckhouse.io/cluster-config: "true"
    module: kernel-modules
  name: kernelmodulepolicies.kernel-modules.deckhouse.io
spec:
  group: kernel-modules.deckhouse.io
  names:
    kind: KernelModulePolicy
    listKind: KernelModulePolicyList
    plural: kernelmodulepolicies
    shortNames:
    - kmp
    singular: kernelmodulepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.selectedNodes
      name: Selected
      type: integer
    - jsonPath: .status.compliantNodes
      name: Compliant
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Enforced")].status
      name: Enforced
      type: string
    - jsonPath: .status.conditions[?(@.type=="Enforced")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: KernelModulePolicy keeps some of the nodes' own kernel modules
          out of their kernels, and loads others.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: KernelModulePolicySpec says which kernel modules the selected
              nodes must have, and which they must not.
            properties:
              deny:
                description: Deny names the kernel modules that may not be loaded.
                  One that is loaded and unused is unloaded.
                items:
                  description: KernelModuleName is a name as lsmod prints it. A dash
                    equals an underscore.
                  maxLength: 55
                  type: string
                  x-kubernetes-validations:
                  - message: must be a kernel module's name as lsmod prints it, with
                      only letters, digits, - and _
                    rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_-]*$')
                maxItems: 256
                type: array
              load:
                description: Load lists the kernel modules to load now and at every
                  boot. They are never unloaded.
                items:
                  description: Load is one kernel module to load from the node's own
                    /lib/modules.
                  properties:
                    name:
                      description: Name is the name of the kernel module, or one of
                        its aliases.
                      maxLength: 55
                      type: string
                      x-kubernetes-validations:
                      - message: must be a kernel module's name as lsmod prints it,
                          with only letters, digits, - and _
                        rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_-]*$')
                    optional:
                      description: Optional lets a node comply even if its kernel
                        does not have the module.
                      type: boolean
                    parameters:
                      description: Parameters are set at once if the kernel allows
                        that, and otherwise at the next boot.
                      items:
                        description: Parameter is name=value, or only the name of
                          a switch. A value with spaces needs double quotes.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: must be one name=value in ASCII, without a backslash;
                            a value with spaces needs double quotes
                          rule: self.matches(r'^[A-Za-z0-9_][A-Za-z0-9_-]*(=([!#-\[\]-~]*|"[
                            !#-\[\]-~]*"))?$')
                      maxItems: 16
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
              mode:
                default: Enforce
                description: Mode Audit changes nothing on the nodes, and only reports
                  how they differ from the policy.
                enum:
                - Enforce
                - Audit
                type: string
              selector:
                additionalProperties:
                  default: ""
                  description: LabelValue is the value of a node label. Null stands
                    for the empty string.
                  type: string
                description: |-
                  Selector holds the labels that a node must have. If it is empty or absent, every Linux node is selected.
                  Taints do not matter.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: must not have a Module's ready label, because a node loses
                    that at each reboot
                  rule: self.all(k, !k.startsWith('kmm.node.kubernetes.io/') || !k.endsWith('ready'))
            type: object
          status:
            description: KernelModulePolicyStatus is what the workers of the selected
              nodes have found.
            properties:
              compliantNodes:
                description: CompliantNodes is the number of those that are as the
                  policy asks.
                format: int32
                type: integer
              conditions:
                description: Conditions has the condition Enforced. It is true if
                  the mode is Enforce, and all selected nodes comply.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              notCompliant:
                description: NotCompliant lists the other nodes, grouped by reason.
                  A node can be in several groups.
                items:
                  description: NodeGroup is a set of nodes that are not ready for
                    the same reason.
                  properties:
                    count:
                      description: Count is the number of nodes in the group.
                      format: int32
                      type: integer
                    message:
                      description: Message gives the details.
                      type: string
                    nodes:
                      description: Nodes names the first ten nodes of the group.
                      items:
                        type: string
                      type: array
                    reason:
                      description: Reason is the cause, as one word. The troubleshooting
                        page explains each reason.
                      type: string
                  required:
                  - count
                  - message
                  - nodes
                  - reason
                  type: object
                type: array
              notices:
                description: Notices lists the nodes that lack an optional or a denied
                  kernel module. That does not count against them.
                items:
                  description: NodeGroup is a set of nodes that are not ready for
                    the same reason.
                  properties:
                    count:
                      description: Count is the number of nodes in the group.
                      format: int32
                      type: integer
                    message:
                      description: Message gives the details.
                      type: string
                    nodes:
                      description: Nodes names the first ten nodes of the group.
                      items:
                        type: string
                      type: array
                    reason:
                      description: Reason is the cause, as one word. The troubleshooting
                        page explains each reason.
                      type: string
                  required:
                  - count
                  - message
                  - nodes
                  - reason
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              selectedNodes:
                description: SelectedNodes is the number of nodes that the selector
                  matches.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

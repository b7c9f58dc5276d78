---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  labels:
    module: kernel-modules
  name: nodemodulesconfigs.kmm.sigs.x-k8s.io
spec:
  group: kmm.sigs.x-k8s.io
  names:
    kind: NodeModulesConfig
    listKind: NodeModulesConfigList
    plural: nodemodulesconfigs
    shortNames:
    - nmc
    singular: nodemodulesconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.summary.wanted
      name: Wanted
      type: string
    - jsonPath: .status.summary.loaded
      name: Loaded
      type: string
    - jsonPath: .status.summary.pending
      name: Pending
      type: string
    - jsonPath: .status.bootId
      name: Boot
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          NodeModulesConfig is named after a Node. The hooks write its spec, and the
          node's worker reports in its status what the kernel holds.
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
            description: NodeModulesConfigSpec is what a node should have loaded.
            properties:
              keep:
                description: Keep lists Modules whose entry was lost, and that the
                  worker is to leave as they are until it has reported them.
                items:
                  description: ModuleRef names a Module.
                  properties:
                    name:
                      description: Name is the Module's name.
                      type: string
                    namespace:
                      description: Namespace is the Module's namespace.
                      type: string
                  required:
                  - name
                  - namespace
                  type: object
                type: array
              modules:
                description: Modules has one entry for each Module, the oldest Module
                  first.
                items:
                  description: NodeModuleSpec asks a node for one Module.
                  properties:
                    config:
                      description: Config is what the worker loads. It replaces a
                        loaded module only in the turn's step Swapping, or at a boot.
                      properties:
                        blacklistInTreeModules:
                          description: BlacklistInTreeModules is the Module's.
                          type: boolean
                        containerImage:
                          description: ContainerImage is the kmod image. It is empty
                            for a module of the node's own tree.
                          type: string
                        imageDigest:
                          description: ImageDigest pins an image that was built or
                            signed in the cluster.
                          type: string
                        imagePullPolicy:
                          description: ImagePullPolicy is the Module's.
                          type: string
                        inTreeModuleToRemove:
                          description: InTreeModuleToRemove is the older form of inTreeModulesToRemove.
                            It is read, and never written.
                          type: string
                        inTreeModulesToRemove:
                          description: InTreeModulesToRemove are unloaded before the
                            load, and put back after the unload.
                          items:
                            type: string
                          type: array
                        insecurePull:
                          description: InsecurePull allows plain HTTP to the registry.
                          type: boolean
                        insecureSkipTLSVerify:
                          description: InsecureSkipTLSVerify accepts any certificate
                            from the registry.
                          type: boolean
                        kernelVersion:
                          description: KernelVersion is the node's kernel release,
                            less one trailing "+".
                          type: string
                        modprobe:
                          description: Modprobe is the Module's.
                          properties:
                            args:
                              description: Args are flags for modprobe, placed before
                                the module's name.
                              properties:
                                load:
                                  description: Load is used to load the module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload is used to unload the module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            dirName:
                              default: /opt
                              description: DirName is the directory of the image that
                                holds lib/modules.
                              type: string
                            firmwarePath:
                              description: FirmwarePath is a directory of the image
                                whose contents go to the node's firmware directory.
                              type: string
                            moduleName:
                              description: ModuleName is the kernel module to load.
                                Set this or rawArgs.
                              type: string
                            modulesLoadingOrder:
                              description: ModulesLoadingOrder starts with moduleName.
                                Its last module is loaded first and unloaded last.
                              items:
                                type: string
                              type: array
                            options:
                              additionalProperties:
                                items:
                                  type: string
                                type: array
                              description: Options gives parameters to any module
                                of the load by its name, such as a dependency.
                              type: object
                            parameters:
                              description: Parameters follow the module's name on
                                modprobe's command line, as in key=value.
                              items:
                                type: string
                              type: array
                            rawArgs:
                              description: RawArgs are modprobe's whole command lines.
                                In them, /tmp/<dirName> stands for the image's dirName.
                              properties:
                                load:
                                  description: Load is used to load the module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload is used to unload the module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                          type: object
                        unloadPolicy:
                          description: UnloadPolicy is the Module's.
                          type: string
                      required:
                      - containerImage
                      - insecurePull
                      - kernelVersion
                      - modprobe
                      type: object
                    dependsOn:
                      description: DependsOn lists the Modules that are loaded before
                        this one and unloaded after it.
                      items:
                        description: ModuleRef names a Module.
                        properties:
                          name:
                            description: Name is the Module's name.
                            type: string
                          namespace:
                            description: Namespace is the Module's namespace.
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      type: array
                    held:
                      description: Held says what kept the last turn from replacing
                        the module. Config then waits for the next boot.
                      type: string
                    imageRepoSecret:
                      description: ImageRepoSecret is the Module's.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Name is the Module's name.
                      type: string
                    namespace:
                      description: Namespace is the Module's namespace.
                      type: string
                    next:
                      description: Next is a replacement for the worker to fetch and
                        check, but not yet to load.
                      properties:
                        blacklistInTreeModules:
                          description: BlacklistInTreeModules is the Module's.
                          type: boolean
                        containerImage:
                          description: ContainerImage is the kmod image. It is empty
                            for a module of the node's own tree.
                          type: string
                        imageDigest:
                          description: ImageDigest pins an image that was built or
                            signed in the cluster.
                          type: string
                        imagePullPolicy:
                          description: ImagePullPolicy is the Module's.
                          type: string
                        inTreeModuleToRemove:
                          description: InTreeModuleToRemove is the older form of inTreeModulesToRemove.
                            It is read, and never written.
                          type: string
                        inTreeModulesToRemove:
                          description: InTreeModulesToRemove are unloaded before the
                            load, and put back after the unload.
                          items:
                            type: string
                          type: array
                        insecurePull:
                          description: InsecurePull allows plain HTTP to the registry.
                          type: boolean
                        insecureSkipTLSVerify:
                          description: InsecureSkipTLSVerify accepts any certificate
                            from the registry.
                          type: boolean
                        kernelVersion:
                          description: KernelVersion is the node's kernel release,
                            less one trailing "+".
                          type: string
                        modprobe:
                          description: Modprobe is the Module's.
                          properties:
                            args:
                              description: Args are flags for modprobe, placed before
                                the module's name.
                              properties:
                                load:
                                  description: Load is used to load the module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload is used to unload the module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            dirName:
                              default: /opt
                              description: DirName is the directory of the image that
                                holds lib/modules.
                              type: string
                            firmwarePath:
                              description: FirmwarePath is a directory of the image
                                whose contents go to the node's firmware directory.
                              type: string
                            moduleName:
                              description: ModuleName is the kernel module to load.
                                Set this or rawArgs.
                              type: string
                            modulesLoadingOrder:
                              description: ModulesLoadingOrder starts with moduleName.
                                Its last module is loaded first and unloaded last.
                              items:
                                type: string
                              type: array
                            options:
                              additionalProperties:
                                items:
                                  type: string
                                type: array
                              description: Options gives parameters to any module
                                of the load by its name, such as a dependency.
                              type: object
                            parameters:
                              description: Parameters follow the module's name on
                                modprobe's command line, as in key=value.
                              items:
                                type: string
                              type: array
                            rawArgs:
                              description: RawArgs are modprobe's whole command lines.
                                In them, /tmp/<dirName> stands for the image's dirName.
                              properties:
                                load:
                                  description: Load is used to load the module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload is used to unload the module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                          type: object
                        unloadPolicy:
                          description: UnloadPolicy is the Module's.
                          type: string
                      required:
                      - containerImage
                      - insecurePull
                      - kernelVersion
                      - modprobe
                      type: object
                    pullSecret:
                      description: PullSecret is the one key of the workers' Secret
                        that this entry's pulls may use.
                      type: string
                    retry:
                      description: Retry is the Module's retry annotation as it was
                        when config was set. A change makes the worker try again what
                        it had given up.
                      type: string
                    serviceAccountName:
                      description: ServiceAccountName is the Module's.
                      type: string
                    tolerations:
                      description: Tolerations are the Module's.
                      items:
                        description: |-
                          The pod this Toleration is attached to tolerates any taint that matches
                          the triple <key,value,effect> using the matching operator <operator>.
                        properties:
                          effect:
                            description: |-
                              Effect indicates the taint effect to match. Empty means match all taint effects.
                              When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                            type: string
                          key:
                            description: |-
                              Key is the taint key that the toleration applies to. Empty means match all taint keys.
                              If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                            type: string
                          operator:
                            description: |-
                              Operator represents a key's relationship to the value.
                              Valid operators are Exists and Equal. Defaults to Equal.
                              Exists is equivalent to wildcard for value, so that a pod can
                              tolerate all taints of a particular category.
                            type: string
                          tolerationSeconds:
                            description: |-
                              TolerationSeconds represents the period of time the toleration (which must be
                              of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                              it is not set, which means tolerate the taint forever (do not evict). Zero and
                              negative values will be treated as 0 (evict immediately) by the system.
                            format: int64
                            type: integer
                          value:
                            description: |-
                              Value is the taint value the toleration matches to.
                              If the operator is Exists, the value should be empty, otherwise just a regular string.
                            type: string
                        type: object
                      type: array
                    turn:
                      description: Turn is set while a rollout is at work on this
                        node.
                      properties:
                        since:
                          description: Since is when the step began.
                          format: date-time
                          type: string
                        step:
                          description: Step is Draining, Stopping, Swapping or Starting.
                          type: string
                        ticket:
                          description: Ticket is that of the Place under which the
                            turn began.
                          type: string
                      required:
                      - since
                      - step
                      - ticket
                      type: object
                    version:
                      description: Version is the Module's version that this entry
                        was made from.
                      type: string
                  required:
                  - config
                  - name
                  - namespace
                  - serviceAccountName
                  type: object
                type: array
            type: object
          status:
            description: NodeModulesConfigStatus is the worker's report.
            properties:
              bootId:
                description: BootID is the boot in which the report was made.
                type: string
              modules:
                description: Modules lists only what is in the kernel.
                items:
                  description: NodeModuleStatus reports one loaded Module.
                  properties:
                    bootId:
                      description: BootID is the boot in which it was loaded.
                      type: string
                    config:
                      description: Config is what was loaded.
                      properties:
                        blacklistInTreeModules:
                          description: BlacklistInTreeModules is the Module's.
                          type: boolean
                        containerImage:
                          description: ContainerImage is the kmod image. It is empty
                            for a module of the node's own tree.
                          type: string
                        imageDigest:
                          description: ImageDigest pins an image that was built or
                            signed in the cluster.
                          type: string
                        imagePullPolicy:
                          description: ImagePullPolicy is the Module's.
                          type: string
                        inTreeModuleToRemove:
                          description: InTreeModuleToRemove is the older form of inTreeModulesToRemove.
                            It is read, and never written.
                          type: string
                        inTreeModulesToRemove:
                          description: InTreeModulesToRemove are unloaded before the
                            load, and put back after the unload.
                          items:
                            type: string
                          type: array
                        insecurePull:
                          description: InsecurePull allows plain HTTP to the registry.
                          type: boolean
                        insecureSkipTLSVerify:
                          description: InsecureSkipTLSVerify accepts any certificate
                            from the registry.
                          type: boolean
                        kernelVersion:
                          description: KernelVersion is the node's kernel release,
                            less one trailing "+".
                          type: string
                        modprobe:
                          description: Modprobe is the Module's.
                          properties:
                            args:
                              description: Args are flags for modprobe, placed before
                                the module's name.
                              properties:
                                load:
                                  description: Load is used to load the module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload is used to unload the module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            dirName:
                              default: /opt
                              description: DirName is the directory of the image that
                                holds lib/modules.
                              type: string
                            firmwarePath:
                              description: FirmwarePath is a directory of the image
                                whose contents go to the node's firmware directory.
                              type: string
                            moduleName:
                              description: ModuleName is the kernel module to load.
                                Set this or rawArgs.
                              type: string
                            modulesLoadingOrder:
                              description: ModulesLoadingOrder starts with moduleName.
                                Its last module is loaded first and unloaded last.
                              items:
                                type: string
                              type: array
                            options:
                              additionalProperties:
                                items:
                                  type: string
                                type: array
                              description: Options gives parameters to any module
                                of the load by its name, such as a dependency.
                              type: object
                            parameters:
                              description: Parameters follow the module's name on
                                modprobe's command line, as in key=value.
                              items:
                                type: string
                              type: array
                            rawArgs:
                              description: RawArgs are modprobe's whole command lines.
                                In them, /tmp/<dirName> stands for the image's dirName.
                              properties:
                                load:
                                  description: Load is used to load the module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload is used to unload the module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                          type: object
                        unloadPolicy:
                          description: UnloadPolicy is the Module's.
                          type: string
                      required:
                      - containerImage
                      - insecurePull
                      - kernelVersion
                      - modprobe
                      type: object
                    imageDigest:
                      description: ImageDigest is the digest of the image that it
                        was loaded from.
                      type: string
                    imageRepoSecret:
                      description: ImageRepoSecret is the Module's.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    lastTransitionTime:
                      description: LastTransitionTime is when it was loaded. Every
                        load moves it.
                      format: date-time
                      type: string
                    loadMilliseconds:
                      description: LoadMilliseconds is how long the load took.
                      format: int64
                      type: integer
                    name:
                      description: Name is the Module's name.
                      type: string
                    namespace:
                      description: Namespace is the Module's namespace.
                      type: string
                    pullMilliseconds:
                      description: PullMilliseconds is how long fetching the image
                        took. It is absent if the node knew the image already.
                      format: int64
                      type: integer
                    repairedDrift:
                      description: RepairedDrift says what someone else had changed
                        in the kernel, if this load repaired that.
                      type: string
                    serviceAccountName:
                      description: ServiceAccountName is the Module's.
                      type: string
                    tolerations:
                      description: Tolerations are the Module's.
                      items:
                        description: |-
                          The pod this Toleration is attached to tolerates any taint that matches
                          the triple <key,value,effect> using the matching operator <operator>.
                        properties:
                          effect:
                            description: |-
                              Effect indicates the taint effect to match. Empty means match all taint effects.
                              When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                            type: string
                          key:
                            description: |-
                              Key is the taint key that the toleration applies to. Empty means match all taint keys.
                              If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                            type: string
                          operator:
                            description: |-
                              Operator represents a key's relationship to the value.
                              Valid operators are Exists and Equal. Defaults to Equal.
                              Exists is equivalent to wildcard for value, so that a pod can
                              tolerate all taints of a particular category.
                            type: string
                          tolerationSeconds:
                            description: |-
                              TolerationSeconds represents the period of time the toleration (which must be
                              of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                              it is not set, which means tolerate the taint forever (do not evict). Zero and
                              negative values will be treated as 0 (evict immediately) by the system.
                            format: int64
                            type: integer
                          value:
                            description: |-
                              Value is the taint value the toleration matches to.
                              If the operator is Exists, the value should be empty, otherwise just a regular string.
                            type: string
                        type: object
                      type: array
                    version:
                      description: Version is the Module's version that this entry
                        was made from.
                      type: string
                  required:
                  - name
                  - namespace
                  - serviceAccountName
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  the report answers.
                format: int64
                type: integer
              pending:
                description: Pending lists the Modules that are not as the spec asks,
                  and why.
                items:
                  description: PendingModule says why a Module is not as the spec
                    asks.
                  properties:
                    fingerprint:
                      description: Fingerprint identifies the config that this is
                        about. It is empty for an unload.
                      type: string
                    message:
                      description: Message gives the details.
                      type: string
                    name:
                      description: Name is the Module's name.
                      type: string
                    namespace:
                      description: Namespace is the Module's namespace.
                      type: string
                    reason:
                      description: Reason is a fixed word for the cause.
                      pattern: ^[A-Za-z]{1,64}$
                      type: string
                  required:
                  - name
                  - namespace
                  - reason
                  type: object
                type: array
              summary:
                description: Summary counts the entries, for kubectl get.
                properties:
                  loaded:
                    format: int32
                    type: integer
                  pending:
                    format: int32
                    type: integer
                  wanted:
                    format: int32
                    type: integer
                required:
                - loaded
                - pending
                - wanted
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

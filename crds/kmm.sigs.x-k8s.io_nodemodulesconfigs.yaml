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
          NodeModulesConfig has the same name as its Node. The hooks write the desired kernel modules into its spec,
          and the node's worker reports the loaded ones in its status.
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
                description: |-
                  Keep lists Modules whose entries were lost.
                  The worker leaves their kernel modules as they are, until it has reported them in the status.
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
                  description: NodeModuleSpec is the entry that tells a node to load
                    one Module.
                  properties:
                    config:
                      description: |-
                        Config is what the worker loads. If another config is already loaded,
                        the worker replaces it only while turn.step is Swapping, or when the node boots.
                      properties:
                        blacklistInTreeModules:
                          description: BlacklistInTreeModules is copied from the Module.
                          type: boolean
                        containerImage:
                          description: ContainerImage is the kmod image. It is empty
                            if the kernel module comes from the node's own /lib/modules.
                          type: string
                        imageDigest:
                          description: ImageDigest is the digest to pull, if the image
                            was built or signed in the cluster for a registry.
                          type: string
                        imagePullPolicy:
                          description: ImagePullPolicy is copied from the Module.
                          type: string
                        inTreeModuleToRemove:
                          description: InTreeModuleToRemove is the older form of inTreeModulesToRemove.
                            kernel-modules reads it, but never writes it.
                          type: string
                        inTreeModulesToRemove:
                          description: |-
                            InTreeModulesToRemove lists kernel modules that the worker unloads before it loads this one.
                            It loads them again when it unloads this one.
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
                            with one trailing "+" removed.
                          type: string
                        modprobe:
                          description: Modprobe is copied from the Module.
                          properties:
                            args:
                              description: Args are flags for modprobe. They come
                                before the kernel module's name.
                              properties:
                                load:
                                  description: Load holds the arguments for loading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload holds the arguments for unloading
                                    the kernel module.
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
                              description: |-
                                FirmwarePath is a directory of the image. The worker copies its contents to the node's firmware directory.
                                With source, it is a directory of the source code, or one that the package installs.
                              type: string
                            modprobedDir:
                              description: |-
                                ModprobedDir is the absolute path of a directory of the image that has only regular files. Its *.conf files are
                                modprobe's configuration for the load and the unload. Their install and remove commands run as root on the node.
                              type: string
                            moduleName:
                              description: ModuleName is the kernel module to load.
                                Set this or rawArgs.
                              type: string
                            modulesLoadingOrder:
                              description: |-
                                ModulesLoadingOrder orders several kernel modules. The first must be moduleName.
                                With [a, b, c], the worker loads c first and unloads a first.
                              items:
                                type: string
                              type: array
                            options:
                              additionalProperties:
                                items:
                                  type: string
                                type: array
                              description: |-
                                Options gives parameters to any kernel module that modprobe loads, such as a dependency.
                                The key is that kernel module's name.
                              type: object
                            parameters:
                              description: Parameters are the kernel module's parameters,
                                each as key=value. They follow its name in the modprobe
                                command.
                              items:
                                type: string
                              type: array
                            rawArgs:
                              description: |-
                                RawArgs gives the whole command line of modprobe, instead of moduleName.
                                In it, /tmp/<dirName> stands for the image's dirName.
                              properties:
                                load:
                                  description: Load holds the arguments for loading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload holds the arguments for unloading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                          type: object
                        unloadPolicy:
                          description: UnloadPolicy is copied from the Module.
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
                    failed:
                      description: Failed lists the configs that have failed on this
                        node, so that it was given another revision.
                      items:
                        description: FailedConfig says why a config has failed on
                          a node.
                        properties:
                          fingerprint:
                            description: Fingerprint identifies the config.
                            type: string
                          message:
                            description: Message gives the details.
                            type: string
                          reason:
                            description: Reason is the cause, as one word. The troubleshooting
                              page explains each reason.
                            type: string
                          retry:
                            description: Retry identifies the value that the Module's
                              retry annotation had. If that changes, the failure is
                              forgotten.
                            type: string
                        required:
                        - fingerprint
                        - reason
                        type: object
                      type: array
                    held:
                      description: |-
                        Held says why the last update could not replace or unload the kernel module.
                        While it is set, config takes effect at the node's next boot.
                      type: string
                    heldBy:
                      description: HeldBy names the pods or claims that the last update
                        waited for in vain. When they are gone, it is tried again.
                      items:
                        type: string
                      type: array
                    imageRepoSecret:
                      description: ImageRepoSecret is copied from the Module.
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
                    loadAtBoot:
                      description: LoadAtBoot makes a systemd unit load the entry
                        early in each boot.
                      type: boolean
                    name:
                      description: Name is the Module's name.
                      type: string
                    namespace:
                      description: Namespace is the Module's namespace.
                      type: string
                    next:
                      description: Next is a replacement to stage. The worker pulls
                        and checks its image, but does not load it yet.
                      properties:
                        blacklistInTreeModules:
                          description: BlacklistInTreeModules is copied from the Module.
                          type: boolean
                        containerImage:
                          description: ContainerImage is the kmod image. It is empty
                            if the kernel module comes from the node's own /lib/modules.
                          type: string
                        imageDigest:
                          description: ImageDigest is the digest to pull, if the image
                            was built or signed in the cluster for a registry.
                          type: string
                        imagePullPolicy:
                          description: ImagePullPolicy is copied from the Module.
                          type: string
                        inTreeModuleToRemove:
                          description: InTreeModuleToRemove is the older form of inTreeModulesToRemove.
                            kernel-modules reads it, but never writes it.
                          type: string
                        inTreeModulesToRemove:
                          description: |-
                            InTreeModulesToRemove lists kernel modules that the worker unloads before it loads this one.
                            It loads them again when it unloads this one.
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
                            with one trailing "+" removed.
                          type: string
                        modprobe:
                          description: Modprobe is copied from the Module.
                          properties:
                            args:
                              description: Args are flags for modprobe. They come
                                before the kernel module's name.
                              properties:
                                load:
                                  description: Load holds the arguments for loading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload holds the arguments for unloading
                                    the kernel module.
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
                              description: |-
                                FirmwarePath is a directory of the image. The worker copies its contents to the node's firmware directory.
                                With source, it is a directory of the source code, or one that the package installs.
                              type: string
                            modprobedDir:
                              description: |-
                                ModprobedDir is the absolute path of a directory of the image that has only regular files. Its *.conf files are
                                modprobe's configuration for the load and the unload. Their install and remove commands run as root on the node.
                              type: string
                            moduleName:
                              description: ModuleName is the kernel module to load.
                                Set this or rawArgs.
                              type: string
                            modulesLoadingOrder:
                              description: |-
                                ModulesLoadingOrder orders several kernel modules. The first must be moduleName.
                                With [a, b, c], the worker loads c first and unloads a first.
                              items:
                                type: string
                              type: array
                            options:
                              additionalProperties:
                                items:
                                  type: string
                                type: array
                              description: |-
                                Options gives parameters to any kernel module that modprobe loads, such as a dependency.
                                The key is that kernel module's name.
                              type: object
                            parameters:
                              description: Parameters are the kernel module's parameters,
                                each as key=value. They follow its name in the modprobe
                                command.
                              items:
                                type: string
                              type: array
                            rawArgs:
                              description: |-
                                RawArgs gives the whole command line of modprobe, instead of moduleName.
                                In it, /tmp/<dirName> stands for the image's dirName.
                              properties:
                                load:
                                  description: Load holds the arguments for loading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload holds the arguments for unloading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                          type: object
                        unloadPolicy:
                          description: UnloadPolicy is copied from the Module.
                          type: string
                      required:
                      - containerImage
                      - insecurePull
                      - kernelVersion
                      - modprobe
                      type: object
                    otherKernels:
                      description: |-
                        OtherKernels has the configs for the other kernels that the node may boot. The worker pulls and checks their
                        images ahead. The first config for a kernel stands for config there, and a second one stands for next.
                      items:
                        description: KernelConfig is what an entry means for a kernel
                          that the node has installed, and is not running.
                        properties:
                          config:
                            description: Config is what the worker loads on that kernel.
                            properties:
                              blacklistInTreeModules:
                                description: BlacklistInTreeModules is copied from
                                  the Module.
                                type: boolean
                              containerImage:
                                description: ContainerImage is the kmod image. It
                                  is empty if the kernel module comes from the node's
                                  own /lib/modules.
                                type: string
                              imageDigest:
                                description: ImageDigest is the digest to pull, if
                                  the image was built or signed in the cluster for
                                  a registry.
                                type: string
                              imagePullPolicy:
                                description: ImagePullPolicy is copied from the Module.
                                type: string
                              inTreeModuleToRemove:
                                description: InTreeModuleToRemove is the older form
                                  of inTreeModulesToRemove. kernel-modules reads it,
                                  but never writes it.
                                type: string
                              inTreeModulesToRemove:
                                description: |-
                                  InTreeModulesToRemove lists kernel modules that the worker unloads before it loads this one.
                                  It loads them again when it unloads this one.
                                items:
                                  type: string
                                type: array
                              insecurePull:
                                description: InsecurePull allows plain HTTP to the
                                  registry.
                                type: boolean
                              insecureSkipTLSVerify:
                                description: InsecureSkipTLSVerify accepts any certificate
                                  from the registry.
                                type: boolean
                              kernelVersion:
                                description: KernelVersion is the node's kernel release,
                                  with one trailing "+" removed.
                                type: string
                              modprobe:
                                description: Modprobe is copied from the Module.
                                properties:
                                  args:
                                    description: Args are flags for modprobe. They
                                      come before the kernel module's name.
                                    properties:
                                      load:
                                        description: Load holds the arguments for
                                          loading the kernel module.
                                        items:
                                          type: string
                                        type: array
                                      unload:
                                        description: Unload holds the arguments for
                                          unloading the kernel module.
                                        items:
                                          type: string
                                        type: array
                                    type: object
                                  dirName:
                                    default: /opt
                                    description: DirName is the directory of the image
                                      that holds lib/modules.
                                    type: string
                                  firmwarePath:
                                    description: |-
                                      FirmwarePath is a directory of the image. The worker copies its contents to the node's firmware directory.
                                      With source, it is a directory of the source code, or one that the package installs.
                                    type: string
                                  modprobedDir:
                                    description: |-
                                      ModprobedDir is the absolute path of a directory of the image that has only regular files. Its *.conf files are
                                      modprobe's configuration for the load and the unload. Their install and remove commands run as root on the node.
                                    type: string
                                  moduleName:
                                    description: ModuleName is the kernel module to
                                      load. Set this or rawArgs.
                                    type: string
                                  modulesLoadingOrder:
                                    description: |-
                                      ModulesLoadingOrder orders several kernel modules. The first must be moduleName.
                                      With [a, b, c], the worker loads c first and unloads a first.
                                    items:
                                      type: string
                                    type: array
                                  options:
                                    additionalProperties:
                                      items:
                                        type: string
                                      type: array
                                    description: |-
                                      Options gives parameters to any kernel module that modprobe loads, such as a dependency.
                                      The key is that kernel module's name.
                                    type: object
                                  parameters:
                                    description: Parameters are the kernel module's
                                      parameters, each as key=value. They follow its
                                      name in the modprobe command.
                                    items:
                                      type: string
                                    type: array
                                  rawArgs:
                                    description: |-
                                      RawArgs gives the whole command line of modprobe, instead of moduleName.
                                      In it, /tmp/<dirName> stands for the image's dirName.
                                    properties:
                                      load:
                                        description: Load holds the arguments for
                                          loading the kernel module.
                                        items:
                                          type: string
                                        type: array
                                      unload:
                                        description: Unload holds the arguments for
                                          unloading the kernel module.
                                        items:
                                          type: string
                                        type: array
                                    type: object
                                type: object
                              unloadPolicy:
                                description: UnloadPolicy is copied from the Module.
                                type: string
                            required:
                            - containerImage
                            - insecurePull
                            - kernelVersion
                            - modprobe
                            type: object
                          version:
                            description: Version is the Module's version that the
                              config was made from.
                            type: string
                        required:
                        - config
                        type: object
                      type: array
                    pullSecret:
                      description: |-
                        PullSecret is the name under which the worker finds the registry credentials for this entry.
                        The worker uses no others for it.
                      type: string
                    retry:
                      description: |-
                        Retry is the value that the Module's retry annotation had when config was set.
                        If it changes, the worker tries again after a failure that had made it stop.
                      type: string
                    serviceAccountName:
                      description: ServiceAccountName is copied from the Module.
                      type: string
                    stageOnly:
                      description: StageOnly makes the worker pull and check config,
                        and not load it. What is already loaded stays.
                      type: boolean
                    tolerations:
                      description: Tolerations are copied from the Module.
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
                      description: Turn is set while a rollout is updating this node.
                      properties:
                        dependants:
                          description: |-
                            Dependants names the dependent Modules that were ready when the update began, with commas between them.
                            For a reboot, it names all other Modules that were ready. The update ends when they are ready again.
                          type: string
                        drained:
                          description: Drained is true if the node stays cordoned
                            until the update ends.
                          type: boolean
                        reboot:
                          description: Reboot is set in the steps RebootRequested
                            and Rebooting.
                          properties:
                            attempt:
                              description: Attempt identifies the spec, the version
                                and the value of the retry annotation that the reboot
                                is for.
                              type: string
                            bootId:
                              description: BootID identifies the boot. The request
                                stands for as long as the node is in that boot.
                              type: string
                          required:
                          - attempt
                          - bootId
                          type: object
                        since:
                          description: Since is when the step began.
                          format: date-time
                          type: string
                        step:
                          description: Step is Draining, Releasing, Stopping, Swapping,
                            Unloading, RebootRequested, Rebooting, Starting or Canceled.
                          type: string
                        ticket:
                          description: Ticket is copied from the slot in the Module's
                            status.rollout.places that allowed this update to start.
                          type: string
                      required:
                      - since
                      - step
                      - ticket
                      type: object
                    unselectedSince:
                      description: UnselectedSince is when the node stopped matching
                        the Module. The entry stays until the node's update removes
                        it.
                      format: date-time
                      type: string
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
              policies:
                description: Policies has one entry for each KernelModulePolicy that
                  selects the node, the oldest first.
                items:
                  description: NodePolicy is a KernelModulePolicy as a node gets it.
                  properties:
                    audit:
                      description: Audit makes the worker only report how the node
                        differs from the policy.
                      type: boolean
                    deny:
                      description: Deny is copied from the policy.
                      items:
                        type: string
                      type: array
                    id:
                      description: ID identifies the content of this entry.
                      type: string
                    load:
                      description: Load is copied from the policy.
                      items:
                        description: NodeLoad is an entry of a policy's load, as a
                          node gets it.
                        properties:
                          name:
                            description: Name is copied from the policy.
                            type: string
                          optional:
                            description: Optional is copied from the policy.
                            type: boolean
                          parameters:
                            description: Parameters are copied from the policy.
                            items:
                              type: string
                            type: array
                        required:
                        - name
                        type: object
                      type: array
                    name:
                      description: Name is the name of the KernelModulePolicy.
                      type: string
                  required:
                  - id
                  - name
                  type: object
                type: array
              suspended:
                description: |-
                  Suspended lists the Modules that the node has had, that still match it, and that it cannot have at present.
                  A taint with the effect NoSchedule does not keep them from returning. The worker does not read it.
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
              unloading:
                description: |-
                  Unloading lists the Modules whose entries were removed, until the worker has unloaded them.
                  The worker does not read it.
                items:
                  description: Unloading is the last step of an update that takes
                    a Module from a node.
                  properties:
                    name:
                      description: Name is the Module's name.
                      type: string
                    namespace:
                      description: Namespace is the Module's namespace.
                      type: string
                    turn:
                      description: Turn is the state of the update.
                      properties:
                        dependants:
                          description: |-
                            Dependants names the dependent Modules that were ready when the update began, with commas between them.
                            For a reboot, it names all other Modules that were ready. The update ends when they are ready again.
                          type: string
                        drained:
                          description: Drained is true if the node stays cordoned
                            until the update ends.
                          type: boolean
                        reboot:
                          description: Reboot is set in the steps RebootRequested
                            and Rebooting.
                          properties:
                            attempt:
                              description: Attempt identifies the spec, the version
                                and the value of the retry annotation that the reboot
                                is for.
                              type: string
                            bootId:
                              description: BootID identifies the boot. The request
                                stands for as long as the node is in that boot.
                              type: string
                          required:
                          - attempt
                          - bootId
                          type: object
                        since:
                          description: Since is when the step began.
                          format: date-time
                          type: string
                        step:
                          description: Step is Draining, Releasing, Stopping, Swapping,
                            Unloading, RebootRequested, Rebooting, Starting or Canceled.
                          type: string
                        ticket:
                          description: Ticket is copied from the slot in the Module's
                            status.rollout.places that allowed this update to start.
                          type: string
                      required:
                      - since
                      - step
                      - ticket
                      type: object
                  required:
                  - name
                  - namespace
                  - turn
                  type: object
                type: array
            type: object
          status:
            description: NodeModulesConfigStatus is the worker's report.
            properties:
              bootId:
                description: BootID identifies the boot of the node in which the worker
                  wrote this status.
                type: string
              modules:
                description: Modules lists the Modules that are loaded in the kernel.
                items:
                  description: NodeModuleStatus reports one loaded Module.
                  properties:
                    bootId:
                      description: BootID identifies the boot of the node in which
                        the kernel module was loaded.
                      type: string
                    config:
                      description: Config is what was loaded.
                      properties:
                        blacklistInTreeModules:
                          description: BlacklistInTreeModules is copied from the Module.
                          type: boolean
                        containerImage:
                          description: ContainerImage is the kmod image. It is empty
                            if the kernel module comes from the node's own /lib/modules.
                          type: string
                        imageDigest:
                          description: ImageDigest is the digest to pull, if the image
                            was built or signed in the cluster for a registry.
                          type: string
                        imagePullPolicy:
                          description: ImagePullPolicy is copied from the Module.
                          type: string
                        inTreeModuleToRemove:
                          description: InTreeModuleToRemove is the older form of inTreeModulesToRemove.
                            kernel-modules reads it, but never writes it.
                          type: string
                        inTreeModulesToRemove:
                          description: |-
                            InTreeModulesToRemove lists kernel modules that the worker unloads before it loads this one.
                            It loads them again when it unloads this one.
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
                            with one trailing "+" removed.
                          type: string
                        modprobe:
                          description: Modprobe is copied from the Module.
                          properties:
                            args:
                              description: Args are flags for modprobe. They come
                                before the kernel module's name.
                              properties:
                                load:
                                  description: Load holds the arguments for loading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload holds the arguments for unloading
                                    the kernel module.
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
                              description: |-
                                FirmwarePath is a directory of the image. The worker copies its contents to the node's firmware directory.
                                With source, it is a directory of the source code, or one that the package installs.
                              type: string
                            modprobedDir:
                              description: |-
                                ModprobedDir is the absolute path of a directory of the image that has only regular files. Its *.conf files are
                                modprobe's configuration for the load and the unload. Their install and remove commands run as root on the node.
                              type: string
                            moduleName:
                              description: ModuleName is the kernel module to load.
                                Set this or rawArgs.
                              type: string
                            modulesLoadingOrder:
                              description: |-
                                ModulesLoadingOrder orders several kernel modules. The first must be moduleName.
                                With [a, b, c], the worker loads c first and unloads a first.
                              items:
                                type: string
                              type: array
                            options:
                              additionalProperties:
                                items:
                                  type: string
                                type: array
                              description: |-
                                Options gives parameters to any kernel module that modprobe loads, such as a dependency.
                                The key is that kernel module's name.
                              type: object
                            parameters:
                              description: Parameters are the kernel module's parameters,
                                each as key=value. They follow its name in the modprobe
                                command.
                              items:
                                type: string
                              type: array
                            rawArgs:
                              description: |-
                                RawArgs gives the whole command line of modprobe, instead of moduleName.
                                In it, /tmp/<dirName> stands for the image's dirName.
                              properties:
                                load:
                                  description: Load holds the arguments for loading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                                unload:
                                  description: Unload holds the arguments for unloading
                                    the kernel module.
                                  items:
                                    type: string
                                  type: array
                              type: object
                          type: object
                        unloadPolicy:
                          description: UnloadPolicy is copied from the Module.
                          type: string
                      required:
                      - containerImage
                      - insecurePull
                      - kernelVersion
                      - modprobe
                      type: object
                    dependencies:
                      description: Dependencies names the kernel modules of this load
                        that config does not name.
                      items:
                        type: string
                      type: array
                    imageDigest:
                      description: ImageDigest is the digest of the image that the
                        kernel module was loaded from.
                      type: string
                    imageRepoSecret:
                      description: ImageRepoSecret is copied from the Module.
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
                      description: LastTransitionTime is when the kernel module was
                        last loaded.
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
                      description: PullMilliseconds is how long the pull of the image
                        took. It is absent if the node already had the image.
                      format: int64
                      type: integer
                    repairedDrift:
                      description: |-
                        RepairedDrift is set if the worker loaded the kernel module again because someone had removed or replaced it.
                        It says what the worker found.
                      type: string
                    serviceAccountName:
                      description: ServiceAccountName is copied from the Module.
                      type: string
                    tolerations:
                      description: Tolerations are copied from the Module.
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
              nextBoot:
                description: NextBoot says how the node is prepared for its next boot.
                  It is absent if there is nothing to say.
                properties:
                  images:
                    description: |-
                      Images has an item for each config in the entries' otherKernels.
                      Its reason is Staged once the image is on the node, and has been checked against that kernel.
                    items:
                      description: PendingModule says why a Module is not in the state
                        that the spec asks for.
                      properties:
                        fingerprint:
                          description: Fingerprint identifies the config that the
                            reason applies to. It is empty for an unload.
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
                          description: Reason is the cause, as one word. The troubleshooting
                            page explains each reason.
                          pattern: ^[A-Za-z]{1,64}$
                          type: string
                      required:
                      - name
                      - namespace
                      - reason
                      type: object
                    type: array
                  installingUnit:
                    description: InstallingUnit is true until the worker has installed
                      the systemd unit for loadAtBoot, or has failed to.
                    type: boolean
                  newerKernels:
                    description: NewerKernels lists the installed kernels that are
                      newer than the running one. The newest is last.
                    items:
                      pattern: ^[0-9][A-Za-z0-9._+~-]{0,63}$
                      type: string
                    maxItems: 8
                    type: array
                  previousKernel:
                    description: |-
                      PreviousKernel is the older kernel that the node ran before the present one. It is set only while that kernel is
                      still installed, and a Module has loadAtBoot.
                    pattern: ^[0-9][A-Za-z0-9._+~-]{0,63}$
                    type: string
                  sentinelProblem:
                    description: SentinelProblem says why the worker cannot write
                      the file that asks kured for a reboot.
                    type: string
                  unitProblem:
                    description: UnitProblem says why that unit is not installed,
                      or has not run.
                    type: string
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              pending:
                description: Pending lists the Modules that are not yet in the state
                  that the spec asks for, and says why.
                items:
                  description: PendingModule says why a Module is not in the state
                    that the spec asks for.
                  properties:
                    fingerprint:
                      description: Fingerprint identifies the config that the reason
                        applies to. It is empty for an unload.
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
                      description: Reason is the cause, as one word. The troubleshooting
                        page explains each reason.
                      pattern: ^[A-Za-z]{1,64}$
                      type: string
                  required:
                  - name
                  - namespace
                  - reason
                  type: object
                type: array
              policies:
                description: Policies says how the node differs from each of its policies.
                items:
                  description: PolicyReport says how a node differs from a policy.
                  properties:
                    findings:
                      description: Findings is empty if the node complies.
                      items:
                        description: PolicyFinding is one cause why a node does not
                          comply with a policy.
                        properties:
                          message:
                            description: Message names the kernel modules, and gives
                              the details.
                            type: string
                          reason:
                            description: Reason is the cause, as one word. The page
                              about policies explains each reason.
                            pattern: ^[A-Za-z]{1,64}$
                            type: string
                        required:
                        - reason
                        type: object
                      type: array
                    id:
                      description: ID is that of the entry in the spec which the worker
                        has checked.
                      type: string
                    name:
                      description: Name is the name of the KernelModulePolicy.
                      type: string
                    notice:
                      description: Notice names the optional and the denied kernel
                        modules that the node does not have.
                      type: string
                  required:
                  - id
                  - name
                  type: object
                type: array
              publicKey:
                description: |-
                  PublicKey is the X25519 key, in base64, for which the hooks encrypt the node's registry logins.
                  It is absent until a pull on the node has needed a login.
                maxLength: 64
                type: string
              summary:
                description: Summary counts the entries, for the columns of kubectl
                  get.
                properties:
                  loaded:
                    description: Loaded is the number of Modules that are loaded.
                    format: int32
                    type: integer
                  pending:
                    description: Pending is the number of Modules that are not yet
                      in the state that the spec asks for.
                    format: int32
                    type: integer
                  wanted:
                    description: Wanted is the number of Modules that the node should
                      have.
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

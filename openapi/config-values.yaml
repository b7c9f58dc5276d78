x-config-version: 1
type: object
properties:
  logLevel:
    type: string
    enum: [Debug, Info, Warn, Error]
    default: Info
    description: How much the workers log.
    x-examples: [Debug]
  managementState:
    type: string
    enum: [Managed, Unmanaged]
    default: Managed
    description: With `Unmanaged`, status is still reported, but no node's spec, labels or kernel is changed, also after a reboot. Deleted Modules wait, and KMM's plugins are not replaced.
    x-examples: [Unmanaged]
  role:
    type: string
    enum: [Standalone, Hub, Spoke]
    default: Standalone
    description: The cluster's part in Open Cluster Management. A `Hub` also serves ManagedClusterModules. A `Spoke` publishes its kernels, and builds nothing.
    x-examples: [Hub]
  hub:
    type: object
    default: {}
    description: For the role `Hub`.
    properties:
      namespace:
        type: string
        default: d8-kernel-modules
        pattern: '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'
        description: Where the Jobs run, and where the ConfigMaps and Secrets that a ManagedClusterModule names are. The default one is deleted when the module is disabled.
        x-examples: [kmod-builds]
  highAvailability:
    type: boolean
    description: >-
      Whether the webhook runs two replicas with a disruption budget, in a cluster of two or more nodes.
      If it is unset, Deckhouse's global setting decides, and without that it does.
    x-examples: [false]
  architectures:
    type: array
    default: [amd64]
    minItems: 1
    description: Those that the module's own images are built for. Its pods keep off nodes of any other.
    x-examples: [[amd64, arm64]]
    items:
      type: string
      enum: [amd64, arm64, ppc64le, s390x, riscv64]
  trustedCA:
    type: string
    maxLength: 131072
    description: PEM certificates to trust for registries, beside the public ones and those of the node's containerd. Up to 128 KiB.
    x-examples: ["-----BEGIN CERTIFICATE-----\n...\n-----END CERTIFICATE-----\n"]
  proxy:
    type: object
    description: The proxy for registries. If it is unset, Deckhouse's is used; `{}` means none.
    x-examples: [{httpsProxy: "http://proxy.example.com:3128", noProxy: [.example.com]}]
    properties:
      httpProxy:
        type: string
        description: The proxy for plain HTTP.
      httpsProxy:
        type: string
        description: The proxy for HTTPS.
      noProxy:
        type: array
        description: Hosts, domains and networks to reach directly.
        items:
          type: string
  ecr:
    type: object
    description: Logging in to Amazon ECR.
    properties:
      roleARN:
        type: string
        pattern: '^arn:[a-z-]+:iam::[0-9]{12}:role/[A-Za-z0-9+=,.@_/-]+$'
        description: A role that workers assume by web identity, with their ServiceAccount's token.
        x-examples: ["arn:aws:iam::111122223333:role/kmod-pull"]
  worker:
    type: object
    default: {}
    description: The DaemonSet that loads modules.
    properties:
      nodeSelector:
        type: object
        description: The labels of the nodes that run a worker. Without any, every Linux node does.
        x-examples: [{node-role.kubernetes.io/worker: ""}]
        additionalProperties:
          type: string
      resources:
        type: object
        description: The worker's requests and limits. If it is unset, the worker requests 10m of CPU and 32Mi of memory. A pull needs up to 100 MiB more for a while.
        x-examples: [{requests: {cpu: 50m, memory: 64Mi}, limits: {memory: 512Mi}}]
        properties:
          requests: &quantities
            type: object
            properties:
              cpu: &quantity
                oneOf:
                  - type: string
                    pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGT]|[KMGT]i)?$'
                  - type: number
                    minimum: 0
              memory: *quantity
          limits: *quantities
      firmwareDirectory:
        type: string
        default: /var/lib/firmware
        pattern: &hostPath '^(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)+$'
        maxLength: 255
        description: Where on a node the contents of a Module's `firmwarePath` go. After a change, files stay in the old directory, and the new one is filled at each Module's next load.
        x-examples: [/var/lib/firmware]
      imageArchiveDirectory:
        type: string
        pattern: *hostPath
        description: A directory on each node with docker-save and OCI tar files, which count as images that are present.
        x-examples: [/var/lib/kmod-images]
  builds:
    type: object
    default: {}
    description: The Jobs that build and sign images.
    properties:
      timeout:
        type: string
        default: 2h
        pattern: '^[1-9][0-9]{0,4}[smh]$'
        description: How long a Job may take, its wait for a node included.
        x-examples: [30m]
      keepFinishedJobs:
        type: string
        default: 1h
        pattern: '^[0-9]{1,5}[smh]$'
        description: How long a finished Job stays, with its pod's log. An image that is not ready keeps its last two.
        x-examples: [0s]
      resources:
        type: object
        description: The requests and limits of a Job's pod. If it is unset, there are none.
        x-examples: [{requests: {cpu: 2, memory: 2Gi}}]
        properties:
          requests: *quantities
          limits: *quantities
  monitoring:
    type: object
    default: {}
    description: Metrics, alerts and the dashboard.
    properties:
      enabled:
        type: boolean
        default: true
        description: Whether to run the exporter, and to render what the cluster has the kinds for.
        x-examples: [false]
      labels:
        type: object
        description: More labels for the ServiceMonitor, the rules and the dashboard, for a Prometheus that selects by them.
        x-examples: [{release: kube-prometheus-stack}]
        additionalProperties:
          type: string

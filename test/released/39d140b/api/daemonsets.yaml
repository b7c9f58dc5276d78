apiVersion: v1
items:
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"apps/v1","kind":"DaemonSet","metadata":{"annotations":{},"name":"holder","namespace":"default"},"spec":{"selector":{"matchLabels":{"app":"holder"}},"template":{"metadata":{"labels":{"app":"holder"}},"spec":{"containers":[{"args":["sleep","3600"],"image":"192.0.2.1:5000/busybox:v1","name":"c"}],"nodeSelector":{"kmm.node.kubernetes.io/default.hello.ready":""},"terminationGracePeriodSeconds":3600}}}}
    creationTimestamp: "2026-12-26T10:03:41Z"
    generation: 1
    name: holder
    namespace: default
    resourceVersion: "455"
    uid: 27f650a6-7ff4-4864-bd2d-8ba43f3fb32b
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: holder
    template:
      metadata:
        labels:
          app: holder
      spec:
        containers:
        - args:
          - sleep
          - "3600"
          image: 192.0.2.1:5000/busybox:v1
          imagePullPolicy: IfNotPresent
          name: c
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          kmm.node.kubernetes.io/default.hello.ready: ""
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 3600
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
  status:
    currentNumberScheduled: 0
    desiredNumberScheduled: 0
    numberMisscheduled: 1
    numberReady: 0
    observedGeneration: 1
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
      meta.helm.sh/release-name: kernel-modules
      meta.helm.sh/release-namespace: kernel-modules-operator
      werf.io/fail-mode: IgnoreAndContinueDeployProcess
      werf.io/track-termination-mode: NonBlocking
    creationTimestamp: "2026-12-26T10:03:42Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
      heritage: addon-operator
      kmm.node.kubernetes.io/manager: kernel-modules
      kmm.node.kubernetes.io/module.name: widget
      kmm.node.kubernetes.io/role: device-plugin
    name: widget-device-plugin-c2234290
    namespace: default
    resourceVersion: "434"
    uid: 9da6d1b3-87b6-4c31-af64-b1a0381d70e6
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        kmm.node.kubernetes.io/manager: kernel-modules
        kmm.node.kubernetes.io/module.name: widget
        kmm.node.kubernetes.io/role: device-plugin
    template:
      metadata:
        labels:
          kmm.node.kubernetes.io/manager: kernel-modules
          kmm.node.kubernetes.io/module.name: widget
          kmm.node.kubernetes.io/role: device-plugin
          kmm.node.kubernetes.io/template: 3cf56a1784
      spec:
        containers:
        - image: 192.0.2.1:5000/widget-plugin:v1
          imagePullPolicy: IfNotPresent
          name: device-plugin
          resources: {}
          securityContext:
            privileged: true
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          volumeMounts:
          - mountPath: /var/lib/kubelet/device-plugins
            name: kubelet-device-plugins
        dnsPolicy: ClusterFirst
        nodeSelector:
          kmm.node.kubernetes.io/default.widget.ready: ""
        priorityClassName: system-node-critical
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        tolerations:
        - key: example.com/widget-not-ready
          operator: Exists
        - effect: NoSchedule
          operator: Exists
        volumes:
        - hostPath:
            path: /var/lib/kubelet/device-plugins
            type: DirectoryOrCreate
          name: kubelet-device-plugins
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 10%
      type: RollingUpdate
  status:
    currentNumberScheduled: 1
    desiredNumberScheduled: 1
    numberAvailable: 1
    numberMisscheduled: 0
    numberReady: 1
    observedGeneration: 1
    updatedNumberScheduled: 1
kind: List
metadata:
  resourceVersion: ""

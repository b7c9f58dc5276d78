apiVersion: v1
items:
- apiVersion: apps/v1
  data:
    formatVersion: 1
    spec:
      moduleLoader:
        container:
          kernelMappings:
          - containerImage: 192.0.2.1:5000/hello:${KERNEL_FULL_VERSION}
            regexp: .*
          modprobe:
            dirName: /opt
            moduleName: hello
            parameters:
            - greeting=first
      rollout:
        nodeTimeout: 1h0m0s
      selector: {}
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-26T10:03:41Z"
    labels:
      kmm.node.kubernetes.io/module.name: hello
      kmm.node.kubernetes.io/revision-of: 8322271b-3b59-48cb-a190-7963a86a7529
    name: hello-1d6e6493d9374adc425b25ef6d767fbc
    namespace: default
    ownerReferences:
    - apiVersion: kmm.sigs.x-k8s.io/v1beta1
      controller: true
      kind: Module
      name: hello
      uid: 8322271b-3b59-48cb-a190-7963a86a7529
    resourceVersion: "368"
    uid: c3bfbff2-e968-4cbb-979a-6b0e687d391a
  revision: 1
- apiVersion: apps/v1
  data:
    formatVersion: 1
    spec:
      moduleLoader:
        container:
          kernelMappings:
          - containerImage: 192.0.2.1:5000/hello-next:${KERNEL_FULL_VERSION}
            regexp: .*
          modprobe:
            dirName: /opt
            moduleName: hello
            parameters:
            - greeting=second
      rollout:
        nodeTimeout: 1h0m0s
      selector: {}
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-26T10:03:58Z"
    labels:
      kmm.node.kubernetes.io/module.name: hello
      kmm.node.kubernetes.io/revision-of: 8322271b-3b59-48cb-a190-7963a86a7529
    name: hello-33eaae1f3c4029eb9078dec0a9a197cb
    namespace: default
    ownerReferences:
    - apiVersion: kmm.sigs.x-k8s.io/v1beta1
      controller: true
      kind: Module
      name: hello
      uid: 8322271b-3b59-48cb-a190-7963a86a7529
    resourceVersion: "439"
    uid: a05ce16a-5e24-47fd-a80d-fda6b965d1e4
  revision: 2
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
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
  kind: ControllerRevision
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"apps/v1","kind":"DaemonSet","metadata":{"annotations":{},"name":"holder","namespace":"default"},"spec":{"selector":{"matchLabels":{"app":"holder"}},"template":{"metadata":{"labels":{"app":"holder"}},"spec":{"containers":[{"args":["sleep","3600"],"image":"192.0.2.1:5000/busybox:v1","name":"c"}],"nodeSelector":{"kmm.node.kubernetes.io/default.hello.ready":""},"terminationGracePeriodSeconds":3600}}}}
    creationTimestamp: "2026-12-26T10:03:41Z"
    labels:
      app: holder
      controller-revision-hash: 598f798d6f
    name: holder-598f798d6f
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: holder
      uid: 27f650a6-7ff4-4864-bd2d-8ba43f3fb32b
    resourceVersion: "366"
    uid: c8b26568-5678-4fa6-a2f5-f1aef1dbe2ee
  revision: 1
- apiVersion: apps/v1
  data:
    formatVersion: 1
    spec:
      moduleLoader:
        container:
          kernelMappings:
          - containerImage: 192.0.2.1:5000/kfirmware:v1
            regexp: .*
          modprobe:
            dirName: /opt
            firmwarePath: /firmware
            moduleName: kfirmware
      selector: {}
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-26T10:03:06Z"
    labels:
      kmm.node.kubernetes.io/module.name: kfirmware
      kmm.node.kubernetes.io/revision-of: 29fbdd55-d29c-48b3-8f10-63ef0fde446e
    name: kfirmware-d6ef3d883dc999953fd96b55ee5d0708
    namespace: default
    ownerReferences:
    - apiVersion: kmm.sigs.x-k8s.io/v1beta1
      controller: true
      kind: Module
      name: kfirmware
      uid: 29fbdd55-d29c-48b3-8f10-63ef0fde446e
    resourceVersion: "308"
    uid: f0cc364d-0bb5-4432-a1e9-8a0b96910eaf
  revision: 1
- apiVersion: apps/v1
  data:
    formatVersion: 1
    spec:
      devicePlugin:
        container:
          image: 192.0.2.1:5000/widget-plugin:v1
      moduleLoader:
        container:
          kernelMappings:
          - containerImage: 192.0.2.1:5000/widget:${KERNEL_FULL_VERSION}
            regexp: ^6\.
          modprobe:
            dirName: /opt
            moduleName: widget
      selector:
        kubernetes.io/os: linux
      startupTaint:
        key: example.com/widget-not-ready
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-26T10:03:41Z"
    labels:
      kmm.node.kubernetes.io/module.name: widget
      kmm.node.kubernetes.io/revision-of: ec35e013-85af-4ad4-b54d-e42554fce29b
    name: widget-7d2a9aaa598afb87c6564bdb53efa513
    namespace: default
    ownerReferences:
    - apiVersion: kmm.sigs.x-k8s.io/v1beta1
      controller: true
      kind: Module
      name: widget
      uid: ec35e013-85af-4ad4-b54d-e42554fce29b
    resourceVersion: "369"
    uid: 030f9584-8b76-48c3-91e8-7a1c2f52c910
  revision: 1
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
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
  kind: ControllerRevision
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
      meta.helm.sh/release-name: kernel-modules
      meta.helm.sh/release-namespace: kernel-modules-operator
      werf.io/fail-mode: IgnoreAndContinueDeployProcess
      werf.io/track-termination-mode: NonBlocking
    creationTimestamp: "2026-12-26T10:03:42Z"
    labels:
      controller-revision-hash: 7549d94556
      kmm.node.kubernetes.io/manager: kernel-modules
      kmm.node.kubernetes.io/module.name: widget
      kmm.node.kubernetes.io/role: device-plugin
      kmm.node.kubernetes.io/template: 3cf56a1784
    name: widget-device-plugin-c2234290-7549d94556
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: widget-device-plugin-c2234290
      uid: 9da6d1b3-87b6-4c31-af64-b1a0381d70e6
    resourceVersion: "380"
    uid: 67e2a372-513e-4640-b4c4-1e1ee9fe5ad3
  revision: 1
kind: List
metadata:
  resourceVersion: ""

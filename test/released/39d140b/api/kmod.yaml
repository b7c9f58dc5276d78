apiVersion: v1
items:
- apiVersion: kmm.sigs.x-k8s.io/v1beta1
  kind: Module
  metadata:
    creationTimestamp: "2026-12-26T10:03:41Z"
    finalizers:
    - kmm.node.kubernetes.io/module-finalizer
    generation: 2
    name: hello
    namespace: default
    resourceVersion: "456"
    uid: 8322271b-3b59-48cb-a190-7963a86a7529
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
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T10:03:41Z"
      message: ""
      observedGeneration: 2
      reason: Valid
      status: "True"
      type: Accepted
    - lastTransitionTime: "2026-12-26T10:03:59Z"
      message: '0 of 1 nodes are ready; qemu: the pods that select on the ready label
        are being stopped; left: default/holder-q9ssf'
      observedGeneration: 2
      reason: Stopping
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T10:03:59Z"
      message: 0 of 1 nodes are updated
      observedGeneration: 2
      reason: RollingOut
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T10:03:41Z"
      message: ""
      observedGeneration: 2
      reason: NoFailure
      status: "False"
      type: Degraded
    currentRevision: hello-33eaae1f3c4029eb9078dec0a9a197cb
    devicePlugin:
      availableNumber: 0
      desiredNumber: 0
      nodesMatchingSelectorNumber: 0
    dra:
      availableNumber: 0
      desiredNumber: 0
      nodesMatchingSelectorNumber: 0
    moduleLoader:
      availableNumber: 0
      desiredNumber: 1
      nodesMatchingSelectorNumber: 1
    notReady:
    - count: 1
      message: 'the pods that select on the ready label are being stopped; left: default/holder-q9ssf'
      nodes:
      - qemu
      reason: Stopping
    observedGeneration: 2
    olderRevisions:
    - name: hello-1d6e6493d9374adc425b25ef6d767fbc
    rollout:
      places:
      - node: qemu
        ticket: d4f6b0d7-3
      revision: 2
      updatedNumber: 0
- apiVersion: kmm.sigs.x-k8s.io/v1beta1
  kind: Module
  metadata:
    creationTimestamp: "2026-12-26T10:03:06Z"
    finalizers:
    - kmm.node.kubernetes.io/module-finalizer
    generation: 1
    name: kfirmware
    namespace: default
    resourceVersion: "360"
    uid: 29fbdd55-d29c-48b3-8f10-63ef0fde446e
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
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T10:03:06Z"
      message: ""
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: Accepted
    - lastTransitionTime: "2026-12-26T10:03:40Z"
      message: 1 of 1 nodes are ready
      observedGeneration: 1
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T10:03:40Z"
      message: 1 of 1 nodes are updated
      observedGeneration: 1
      reason: Complete
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T10:03:06Z"
      message: ""
      observedGeneration: 1
      reason: NoFailure
      status: "False"
      type: Degraded
    currentRevision: kfirmware-d6ef3d883dc999953fd96b55ee5d0708
    devicePlugin:
      availableNumber: 0
      desiredNumber: 0
      nodesMatchingSelectorNumber: 0
    dra:
      availableNumber: 0
      desiredNumber: 0
      nodesMatchingSelectorNumber: 0
    moduleLoader:
      availableNumber: 1
      desiredNumber: 1
      nodesMatchingSelectorNumber: 1
    observedGeneration: 1
    rollout:
      revision: 1
      updatedNumber: 1
- apiVersion: kmm.sigs.x-k8s.io/v1beta1
  kind: Module
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"kmm.sigs.x-k8s.io/v1beta1","kind":"Module","metadata":{"annotations":{},"name":"widget","namespace":"default"},"spec":{"devicePlugin":{"container":{"image":"192.0.2.1:5000/widget-plugin:v1"}},"moduleLoader":{"container":{"kernelMappings":[{"containerImage":"192.0.2.1:5000/widget:${KERNEL_FULL_VERSION}","regexp":"^6\\."}],"modprobe":{"moduleName":"widget"}}},"selector":{"kubernetes.io/os":"linux"},"startupTaint":{"key":"example.com/widget-not-ready"}}}
    creationTimestamp: "2026-12-26T10:03:41Z"
    finalizers:
    - kmm.node.kubernetes.io/module-finalizer
    generation: 1
    name: widget
    namespace: default
    resourceVersion: "437"
    uid: ec35e013-85af-4ad4-b54d-e42554fce29b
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
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T10:03:41Z"
      message: ""
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: Accepted
    - lastTransitionTime: "2026-12-26T10:03:58Z"
      message: 1 of 1 nodes are ready
      observedGeneration: 1
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T10:03:58Z"
      message: 1 of 1 nodes are updated
      observedGeneration: 1
      reason: Complete
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T10:03:41Z"
      message: ""
      observedGeneration: 1
      reason: NoFailure
      status: "False"
      type: Degraded
    currentRevision: widget-7d2a9aaa598afb87c6564bdb53efa513
    devicePlugin:
      availableNumber: 1
      desiredNumber: 1
      nodesMatchingSelectorNumber: 1
    dra:
      availableNumber: 0
      desiredNumber: 0
      nodesMatchingSelectorNumber: 0
    moduleLoader:
      availableNumber: 1
      desiredNumber: 1
      nodesMatchingSelectorNumber: 1
    observedGeneration: 1
    rollout:
      revision: 1
      updatedNumber: 1
kind: List
metadata:
  resourceVersion: ""

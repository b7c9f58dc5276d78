apiVersion: v1
items:
- apiVersion: kmm.sigs.x-k8s.io/v1beta1
  kind: NodeModulesConfig
  metadata:
    creationTimestamp: "2026-12-26T10:03:06Z"
    generation: 4
    name: qemu
    ownerReferences:
    - apiVersion: v1
      kind: Node
      name: qemu
      uid: b2d6c700-f970-475a-a840-1fe403654f63
    resourceVersion: "459"
    uid: d4f6b0d7-74e4-44a8-9c29-51624a3ec42e
  spec:
    modules:
    - config:
        containerImage: 192.0.2.1:5000/kfirmware:v1
        insecurePull: false
        kernelVersion: 6.1.0-59-cloud-amd64
        modprobe:
          dirName: /opt
          firmwarePath: /firmware
          moduleName: kfirmware
      name: kfirmware
      namespace: default
      pullSecret: pull-secret-de4876d8a0af87f365ef
      serviceAccountName: ""
    - config:
        containerImage: 192.0.2.1:5000/hello:6.1.0-59-cloud-amd64
        insecurePull: false
        kernelVersion: 6.1.0-59-cloud-amd64
        modprobe:
          dirName: /opt
          moduleName: hello
          parameters:
          - greeting=first
      name: hello
      namespace: default
      next:
        containerImage: 192.0.2.1:5000/hello-next:6.1.0-59-cloud-amd64
        insecurePull: false
        kernelVersion: 6.1.0-59-cloud-amd64
        modprobe:
          dirName: /opt
          moduleName: hello
          parameters:
          - greeting=second
      pullSecret: pull-secret-a159efe0307130e2366f
      serviceAccountName: ""
      turn:
        since: "2026-12-26T10:04:00Z"
        step: Stopping
        ticket: d4f6b0d7-3
    - config:
        containerImage: 192.0.2.1:5000/widget:6.1.0-59-cloud-amd64
        insecurePull: false
        kernelVersion: 6.1.0-59-cloud-amd64
        modprobe:
          dirName: /opt
          moduleName: widget
      name: widget
      namespace: default
      pullSecret: pull-secret-ae62de278e907ea584de
      serviceAccountName: ""
      tolerations:
      - key: example.com/widget-not-ready
        operator: Exists
  status:
    bootId: 9a74d171-5887-4e0e-8d18-afc9dbdd8e96
    modules:
    - bootId: 9a74d171-5887-4e0e-8d18-afc9dbdd8e96
      config:
        containerImage: 192.0.2.1:5000/kfirmware:v1
        insecurePull: false
        kernelVersion: 6.1.0-59-cloud-amd64
        modprobe:
          dirName: /opt
          firmwarePath: /firmware
          moduleName: kfirmware
      imageDigest: sha256:a7d35284cf2bd644679288c347638a73c8c0b8d1735c6b6fd7640b35ea6b8a92
      lastTransitionTime: "2026-12-26T10:03:38Z"
      loadMilliseconds: 1511
      name: kfirmware
      namespace: default
      pullMilliseconds: 4444
      serviceAccountName: ""
    - bootId: 9a74d171-5887-4e0e-8d18-afc9dbdd8e96
      config:
        containerImage: 192.0.2.1:5000/hello:6.1.0-59-cloud-amd64
        insecurePull: false
        kernelVersion: 6.1.0-59-cloud-amd64
        modprobe:
          dirName: /opt
          moduleName: hello
          parameters:
          - greeting=first
      imageDigest: sha256:a1659574bfaff3494094eb7da84a5956a307cce0e295c095cead704ffbdf05d0
      lastTransitionTime: "2026-12-26T10:03:44Z"
      loadMilliseconds: 1141
      name: hello
      namespace: default
      pullMilliseconds: 1723
      serviceAccountName: ""
    - bootId: 9a74d171-5887-4e0e-8d18-afc9dbdd8e96
      config:
        containerImage: 192.0.2.1:5000/widget:6.1.0-59-cloud-amd64
        insecurePull: false
        kernelVersion: 6.1.0-59-cloud-amd64
        modprobe:
          dirName: /opt
          moduleName: widget
      imageDigest: sha256:c356c0b5c5d1a989e8e6b07f387a4bc2c497f333a5201b912a7a8a1f1bff8a16
      lastTransitionTime: "2026-12-26T10:03:44Z"
      loadMilliseconds: 1095
      name: widget
      namespace: default
      pullMilliseconds: 1755
      serviceAccountName: ""
      tolerations:
      - key: example.com/widget-not-ready
        operator: Exists
    observedGeneration: 4
    pending:
    - fingerprint: 2fed2460f2e5ec05
      message: the new module is fetched and checked, and waits to be loaded
      name: hello
      namespace: default
      reason: Staged
    summary:
      loaded: 3
      pending: 1
      wanted: 3
kind: List
metadata:
  resourceVersion: ""

# Loads nbd on every node. The nodes' own kernel packages provide it, so the Module needs no image.
apiVersion: kmm.sigs.x-k8s.io/v1beta1
kind: Module
metadata:
  name: nbd
spec:
  selector: {}
  moduleLoader:
    container:
      modprobe:
        moduleName: nbd
        parameters: [nbds_max=32]

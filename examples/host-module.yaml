# Loads a module that the nodes' own kernel packages provide. It needs no image.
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

# Loads hello.ko, built from kmod/hello.c, on every Linux node.
apiVersion: kmm.sigs.x-k8s.io/v1beta1
kind: Module
metadata:
  name: hello
spec:
  selector:
    kubernetes.io/os: linux
  moduleLoader:
    container:
      modprobe:
        moduleName: hello
        parameters: [greeting=kubernetes]
      kernelMappings:
        - regexp: '^6\.'
          containerImage: registry.example.com/hello:${KERNEL_FULL_VERSION}

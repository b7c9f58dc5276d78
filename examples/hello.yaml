# Loads hello.ko on every node that runs Linux 6. Its source is kmod/hello.c, and each kernel has its own image.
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

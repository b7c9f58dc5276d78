# Loads widget.ko, and runs a device plugin on each node that has loaded it.
# Their sources are kmod/widget.c and device-plugin/.
# If a pod requests the resource example.com/widget, it gets the device /dev/widget.
apiVersion: kmm.sigs.x-k8s.io/v1beta1
kind: Module
metadata:
  name: widget
spec:
  selector:
    kubernetes.io/os: linux
  startupTaint:
    key: example.com/widget-not-ready
  moduleLoader:
    container:
      modprobe:
        moduleName: widget
      kernelMappings:
        - regexp: '^6\.'
          containerImage: registry.example.com/widget:${KERNEL_FULL_VERSION}
  devicePlugin:
    container:
      image: registry.example.com/widget-plugin:v1

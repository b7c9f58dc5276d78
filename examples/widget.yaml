# Loads kmod/widget.c, and runs the plugin in device-plugin/ wherever it is loaded.
# A pod gets /dev/widget by asking for the resource example.com/widget.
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

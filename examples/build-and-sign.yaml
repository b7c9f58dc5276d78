# Builds and signs hello.ko for each kernel in the cluster. The Dockerfile is for nodes that run Debian.
# The Secret push-login must hold credentials that may push to the registry.
# Create the other Secrets first, in the Module's namespace. Run these commands in examples/:
#   kubectl create secret generic signing-key --from-file=key=key.pem
#   kubectl create secret generic signing-cert --from-file=cert=cert.der
#   kubectl create secret generic hello-source --from-file=kmod/hello.c
apiVersion: v1
kind: ConfigMap
metadata:
  name: hello-dockerfile
data:
  dockerfile: |
    FROM debian:12 AS build
    ARG KERNEL_FULL_VERSION
    RUN apt-get update && apt-get install -y make linux-headers-${KERNEL_FULL_VERSION}
    WORKDIR /src
    RUN cp /run/secrets/hello-source/hello.c . && echo 'obj-m := hello.o' >Kbuild && \
        make -C /lib/modules/${KERNEL_FULL_VERSION}/build M=/src modules

    FROM scratch
    ARG KERNEL_FULL_VERSION
    COPY --from=build /src/hello.ko /opt/lib/modules/${KERNEL_FULL_VERSION}/
---
apiVersion: kmm.sigs.x-k8s.io/v1beta1
kind: Module
metadata:
  name: hello-built
spec:
  selector:
    kubernetes.io/os: linux
  imageRepoSecret:
    name: push-login
  moduleLoader:
    container:
      modprobe:
        moduleName: hello
      kernelMappings:
        - regexp: '^6\.'
          containerImage: registry.example.com/hello-built:${KERNEL_FULL_VERSION}
          build:
            dockerfileConfigMap: {name: hello-dockerfile}
            secrets: [{name: hello-source}]
          sign:
            keySecret: {name: signing-key}
            certSecret: {name: signing-cert}
            filesToSign: ["/opt/lib/modules/${KERNEL_FULL_VERSION}/hello.ko"]

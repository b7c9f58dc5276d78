apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "kmod.namespace" . }}
  labels:
    module: kernel-modules
    pod-security.kubernetes.io/enforce: privileged
    security.deckhouse.io/pod-policy: privileged

apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "kmod.namespace" . }}
  labels:
    module: kernel-modules
    pod-security.kubernetes.io/enforce: privileged
    security.deckhouse.io/pod-policy: privileged
    prometheus.deckhouse.io/monitor-watcher-enabled: "true"
    prometheus.deckhouse.io/rules-watcher-enabled: "true"

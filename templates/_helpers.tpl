{{- define "kmod.namespace" -}}
d8-kernel-modules
{{- end }}

{{- /* The labels of a component's objects. Takes the component's name. */}}
{{- define "kmod.labels" -}}
app: {{ . }}
module: kernel-modules
{{- end }}

{{- /* nelm would wait for a workload's pods, in the queue of all Deckhouse modules, and fail the release over them. */}}
{{- define "kmod.untracked" -}}
werf.io/track-termination-mode: NonBlocking
werf.io/fail-mode: IgnoreAndContinueDeployProcess
{{- end }}

{{- /* One of the module's own images. Takes the root context and the image's name. */}}
{{- define "kmod.image" -}}
{{- $values := (index . 0).Values | toJson | fromJson }}
{{- $name := index . 1 }}
{{- $base := dig "kernelModules" "registry" "base" "" $values | required "kernelModules.registry.base is not set" }}
{{- $digest := dig "global" "modulesImages" "digests" "kernelModules" $name "" $values | required (printf "global.modulesImages.digests.kernelModules.%s is not set" $name) }}
{{- printf "%s/kernel-modules@%s" $base $digest }}
{{- end }}

{{- /* The proxy as a container's variables: the settings', or else Deckhouse's. */}}
{{- define "kmod.proxyEnv" -}}
{{- $values := .Values | toJson | fromJson }}
{{- $proxy := dig "kernelModules" "proxy" (dig "global" "clusterConfiguration" "proxy" dict $values) $values }}
{{- range $name, $value := dict "HTTP_PROXY" $proxy.httpProxy "HTTPS_PROXY" $proxy.httpsProxy "NO_PROXY" (join "," $proxy.noProxy) }}
{{- if $value }}
- name: {{ $name }}
  value: {{ $value | replace "$" "$$" | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{- /* A pod's pull secret for the module's own images. */}}
{{- define "kmod.pullSecrets" -}}
{{- if (.Values.kernelModules.registry).dockercfg -}}
imagePullSecrets: [{name: registry}]
{{- end }}
{{- end }}

{{- /* Keeps a pod off the nodes that cannot run its image. One without these labels is given a try. */}}
{{- define "kmod.affinity" -}}
{{- $others := list "arm" "amd64" "arm64" "ppc64le" "s390x" "riscv64" }}
{{- range .Values.kernelModules.architectures }}{{ $others = without $others . }}{{ end -}}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: kubernetes.io/os, operator: NotIn, values: [windows]}
            - {key: kubernetes.io/arch, operator: NotIn, values: {{ toJson $others }}}
{{- end }}

{{- /* Where the module's Deployments may run. */}}
{{- define "kmod.placement" -}}
nodeSelector:
  kubernetes.io/os: linux
{{ include "kmod.affinity" . }}
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  - {key: dedicated.deckhouse.io, value: system}
{{- end }}

{{- /* "true" if another Deckhouse module is enabled. Takes the root context and its name. */}}
{{- define "kmod.enabled" -}}
{{- if has (index . 1) (((index . 0).Values.global).enabledModules | default list) }}true{{ end }}
{{- end }}

{{- /* The labels of what Prometheus and Grafana look for. Takes the root context and the object's own. */}}
{{- define "kmod.monitoringLabels" -}}
{{- merge (dict) ((index . 0).Values.kernelModules.monitoring.labels | default dict) (index . 1) (dict "app" "metrics" "module" "kernel-modules") | toJson }}
{{- end }}

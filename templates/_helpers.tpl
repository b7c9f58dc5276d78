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

{{- define "kmod.namespace" -}}
d8-kernel-modules
{{- end }}

{{- /* The labels of every object that is the module's own. Outside Deckhouse, the engine replaces the heritage. */}}
{{- define "kmod.moduleLabels" -}}
heritage: deckhouse
module: kernel-modules
{{- end }}

{{- /* The labels of a component's objects. Takes the component's name. */}}
{{- define "kmod.labels" -}}
app: {{ . }}
{{ include "kmod.moduleLabels" . }}
{{- end }}

{{- /* The labels of a component's pods. Deckhouse lets no administrator delete an object that has its heritage. */}}
{{- define "kmod.podLabels" -}}
app: {{ . }}
module: kernel-modules
{{- end }}

{{- /* "true" under Deckhouse. */}}
{{- define "kmod.onDeckhouse" -}}
{{- if (.Values.global).deckhouseVersion }}true{{ end }}
{{- end }}

{{- /* "true" if Deckhouse has also set up the nodes. It has not in a managed cluster that it was only installed into. */}}
{{- define "kmod.onDeckhouseNodes" -}}
{{- if ((.Values.global).clusterConfiguration).clusterType }}true{{ end }}
{{- end }}

{{- /* nelm would wait for a workload's pods, in the queue of all Deckhouse modules, and fail the release over them. */}}
{{- define "kmod.untracked" -}}
werf.io/track-termination-mode: NonBlocking
werf.io/fail-mode: IgnoreAndContinueDeployProcess
{{- end }}

{{- /* One of the module's own images. Takes the root context and the image's name.
Deckhouse's library has a helper of this name, and Deckhouse's linter replaces it, as it knows no digests. */}}
{{- define "helm_lib_module_image" -}}
{{- $values := (index . 0).Values | toJson | fromJson }}
{{- $name := index . 1 }}
{{- $base := dig "kernelModules" "registry" "base" "" $values | required "kernelModules.registry.base is not set" }}
{{- $digest := dig "global" "modulesImages" "digests" "kernelModules" $name "" $values | required (printf "global.modulesImages.digests.kernelModules.%s is not set" $name) }}
{{- printf "%s/kernel-modules@%s" $base $digest }}
{{- end }}

{{- /* The proxy as a container's variables: the settings', or else Deckhouse's. internal/controller/values completes noProxy in the same way. */}}
{{- define "kmod.proxyEnv" -}}
{{- $values := .Values | toJson | fromJson }}
{{- $cluster := dig "global" "clusterConfiguration" dict $values }}
{{- $proxy := dig "kernelModules" "proxy" ($cluster.proxy | default dict) $values }}
{{- $noProxy := $proxy.noProxy | default list }}
{{- if and $proxy $cluster.podSubnetCIDR }}
{{- $own := list "127.0.0.1" "169.254.169.254" "registry.d8-system.svc" $cluster.clusterDomain $cluster.podSubnetCIDR $cluster.serviceSubnetCIDR }}
{{- $noProxy = concat $noProxy (compact $own) }}
{{- end }}
{{- range $name, $value := dict "HTTP_PROXY" $proxy.httpProxy "HTTPS_PROXY" $proxy.httpsProxy "NO_PROXY" (join "," $noProxy) }}
{{- if $value }}
- name: {{ $name }}
  {{- /* quote escapes every control character. toJson leaves some that YAML refuses. */}}
  value: {{ $value | replace "$" "$$" | quote }}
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

{{- /* "true" if Deckhouse's module "observability" takes a kind. Takes the root context and the kind's plural. */}}
{{- define "kmod.observability" -}}
{{- $values := (index . 0).Values }}
{{- $enabled := has "observability" (($values.global).enabledModules | default list) }}
{{- if and $enabled (has (print (index . 1) ".observability.deckhouse.io") $values.kernelModules.internal.served) }}true{{ end }}
{{- end }}

{{- /* The labels of what Prometheus and Grafana look for. Takes the root context and the object's own. */}}
{{- define "kmod.monitoringLabels" -}}
{{- merge (dict) ((index . 0).Values.kernelModules.monitoring.labels | default dict) (index . 1) (include "kmod.labels" "metrics" | fromYaml) | toJson }}
{{- end }}

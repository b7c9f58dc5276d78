{{- /* A quantity of the settings, as a plain number. */}}
{{- define "kmod.amount" -}}
{{- $text := toString . }}
{{- $suffix := regexFind "[a-zA-Z]*$" $text }}
{{- $factors := dict "" 1 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 }}
{{- mulf (trimSuffix $suffix $text) (get $factors $suffix) }}
{{- end }}

{{- /* The worker's resources, from the setting. A request is never above its limit, which the API server would refuse.
The schema refuses that too, but an engine may be too old for that rule, or the two may come from different values files. */}}
{{- define "kmod.workerResources" -}}
{{- $resources := deepCopy (. | default (dict "requests" (dict "cpu" "10m" "memory" "32Mi"))) }}
{{- $requests := $resources.requests | default dict }}
{{- range $name, $limit := $resources.limits }}
{{- if and (hasKey $requests $name) (ge (include "kmod.amount" (get $requests $name) | float64) (include "kmod.amount" $limit | float64)) }}
{{- $_ := set $requests $name $limit }}
{{- end }}
{{- end }}
{{- /* This is for the log. The image cache is on the node's own disk. */}}
{{- $_ := set $requests "ephemeral-storage" "50Mi" }}
{{- set $resources "requests" $requests | toJson }}
{{- end }}

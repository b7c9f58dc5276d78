{{- if or (.Capabilities.APIVersions.Has "deckhouse.io/v1alpha1/ModuleSource") (lookup "apps/v1" "Deployment" "d8-system" "deckhouse") }}
{{- fail "this cluster runs Deckhouse, which would fight with this operator; enable the module there with a ModuleSource and a ModuleConfig" }}
{{- end }}
{{- if has .Release.Namespace (list "d8-kernel-modules" (include "operator.stateNamespace" .)) }}
{{- fail (printf "the operator creates and deletes the namespace %s; install it into another" .Release.Namespace) }}
{{- end }}
{{- if ((lookup "v1" "Namespace" "" (include "operator.stateNamespace" .)).metadata).deletionTimestamp }}
{{- fail "an earlier release is still being removed; try again when its namespace kernel-modules-state has gone" }}
{{- end }}

{{- $wait := printf "--timeout=%ds" (int .Values.readyTimeoutSeconds) }}
{{- $deadline := add .Values.readyTimeoutSeconds 30 }}
{{ include "operator.job" (dict "root" . "name" "operator-image-can-be-pulled" "hook" "post-install,post-upgrade" "weight" 1 "deadline" .Values.imageTimeoutSeconds "args" (list "nothing")) }}
---
{{ include "operator.job" (dict "root" . "name" "is-ready" "hook" "post-install,post-upgrade" "weight" 2 "deadline" $deadline
  "args" (list $wait "--values=/modules/values.yaml" (printf "--deployment=%s/kernel-modules-operator" .Release.Namespace) "wait")) }}
---
{{ include "operator.job" (dict "root" . "name" "is-disabled" "hook" "pre-delete" "weight" 1 "deadline" $deadline "args" (list $wait "disable")) }}

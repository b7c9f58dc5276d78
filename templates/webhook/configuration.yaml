{{- define "kmod.webhookClient" }}
    admissionReviewVersions: [v1]
    sideEffects: None
    # The hooks validate again. And the webhook may need the very driver that a Module is to load.
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      caBundle: {{ b64enc .Values.kernelModules.internal.certificate.ca }}
      service: {namespace: {{ include "kmod.namespace" . }}, name: webhook, port: 9443, path: /validate}
{{- end }}
{{- if not .Values.kernelModules.internal.kmmController }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: d8-kernel-modules
  labels: {{- include "kmod.labels" "webhook" | nindent 4 }}
  annotations:
    # nelm applies it after the Service and the certificate that it names.
    werf.io/weight: "1"
webhooks:
  - name: modules.kernel-modules.deckhouse.io
    {{- include "kmod.webhookClient" . }}
    rules:
      - {apiGroups: [kmm.sigs.x-k8s.io], apiVersions: [v1beta1], operations: [CREATE, UPDATE], resources: [modules]}
      - {apiGroups: [hub.kmm.sigs.x-k8s.io], apiVersions: [v1beta1], operations: [CREATE, UPDATE], resources: [managedclustermodules]}
      - {apiGroups: [kmm.sigs.x-k8s.io], apiVersions: [v1beta2], operations: [CREATE, UPDATE], resources: [preflightvalidations]}
      - {apiGroups: [kernel-modules.deckhouse.io], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [kernelmodulepolicies]}
    matchConditions:
      # So a finalizer can always be removed, also from an invalid Module.
      # If kubectl apply only adds a selector key that has no value, nothing but its annotation changes.
      - name: spec-changes
        expression: >-
          oldObject == null || !has(object.metadata.deletionTimestamp) && (object.?spec != oldObject.?spec ||
          object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'] !=
          oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'])
  - name: nodes.kernel-modules.deckhouse.io
    {{- include "kmod.webhookClient" . }}
    rules:
      - {apiGroups: [kmm.sigs.x-k8s.io], apiVersions: [v1beta1], operations: [CREATE, UPDATE], resources: [nodemodulesconfigs]}
    matchConditions:
      # The hooks write one for each node, from Modules that they have checked. This saves calls, and guards nothing.
      - name: not-from-the-hooks
        expression: request.?options.?fieldManager.orValue('') != 'kernel-modules-hooks'
  - name: namespaces.kernel-modules.deckhouse.io
    {{- include "kmod.webhookClient" . }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [namespaces]}
    objectSelector:
      matchExpressions:
        - {key: kmm.node.k8s.io/contains-modules, operator: Exists}
{{- end }}

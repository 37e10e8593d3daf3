{{/* Gives "true" if the binary gets the rights to keep `readers`. It never does without the policies that confine them. */}}
{{- define "secretseed.keepsReaders" -}}
  {{- if and .Values.store.enabled .Values.consumers.enabled (include "secretseed.hasPolicies" .) }}true{{ end -}}
{{- end -}}

{{/* How a store reaches the API server, as JSON. */}}
{{- define "secretseed.storeServer" -}}
  {{- $server := dict "url" (.Values.store.server.url | default "kubernetes.default") -}}
  {{- with .Values.store.server.caBundle -}}
    {{- $_ := set $server "caBundle" (b64enc .) -}}
  {{- else -}}
    {{- $_ := set $server "caProvider" (dict "type" "ConfigMap" "name" "kube-root-ca.crt" "namespace" .Release.Namespace "key" "ca.crt") -}}
  {{- end -}}
  {{- toJson $server -}}
{{- end -}}

{{/* The store's settings as the binary reads them, in JSON. */}}
{{- define "secretseed.readerSettings" -}}
  {{- $store := .Values.store -}}
  {{- $settings := dict "store" $store.name "namespaces" ($store.namespaces | default list) "server" (include "secretseed.storeServer" . | fromJson) -}}
  {{- $selector := $store.namespaceSelector | default dict -}}
  {{- if or $selector.matchLabels $selector.matchExpressions -}}
    {{- $_ := set $settings "selector" $selector -}}
  {{- end -}}
  {{- toJson $settings -}}
{{- end -}}

{{/* The binding of the policy .name, from .root. It may be given .params. */}}
{{- define "secretseed.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  {{- include "secretseed.setupMetadata" .root | nindent 2 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
  {{- with .params }}
  paramRef: {{ toJson . }}
  {{- end }}
{{- end -}}

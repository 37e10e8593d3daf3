{{- if eq (toString .Values.enabled) "false" -}}
  {{- fail "enabled=false takes effect only in a parent chart. Set `condition: secretseed.enabled` on its dependency." -}}
{{- end -}}
{{- /* Not a hook: Argo CD leaves hooks out of its diff, so an edit would start no sync. */ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "secretseed.name" . }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
    {{- /* A client-side apply copies the spec into an annotation, which holds only 256 KiB. */}}
    argocd.argoproj.io/sync-options: ServerSideApply=true
data:
  {{- /* Only a quoted string keeps every byte. Helm strips "<no value>" from what it renders. */}}
  {{- $files := dict }}
  {{- include "secretseed.spec.files" (dict "values" .Values "into" $files) }}
  {{- range $file, $text := $files }}
  {{ quote $file }}: {{ $text | quote | replace "<no value>" `\x3cno value>` }}
  {{- end }}

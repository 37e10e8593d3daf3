{{- if .Values.store.enabled -}}
{{- $name := print (include "secretseed.name" .) "-store" -}}
{{- $namespace := include "secretseed.spec.namespace" . -}}
{{- $exports := dict -}}
{{- $onRequest := dict -}}
{{- include "secretseed.spec.exports" (dict "text" .Values.spec "into" $exports "onRequest" $onRequest) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
    argocd.argoproj.io/sync-options: ServerSideApply=true
    secretseed.dev/exported: {{ keys $onRequest | sortAlpha | join " " | quote }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
    resourceNames:
      {{- range $secret, $exported := $exports }}
      {{- if $exported }}
      - {{ quote $secret }}
      {{- else if $.Values.store.allowFind }}
        {{- fail (printf "store.allowFind would serve %s, which has `readers` or `export: false`, or holds a CA's key or an admin's password with no `export: true`: RBAC cannot limit a list. Set store.allowFind=false, or move that Secret to another namespace." $secret) }}
      {{- end }}
      {{- end }}
      {{- if not (has true (values $exports)) }}
      # An empty list would mean every Secret, and no rule an invalid store. No Secret can have this name.
      - NONE
      {{- end }}
  {{- if .Values.store.allowFind }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}

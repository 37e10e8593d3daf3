{{- /*
The shared store's account has two Roles. `apply` writes into one of them which Secrets it may read.
The other only makes the store valid before the first run.
*/ -}}
{{- if .Values.store.enabled -}}
{{- $account := print (include "secretseed.name" .) "-store" -}}
{{- $shared := print "secretseed-shared-" (include "secretseed.spec.ownerHash" .) -}}
{{- $keeper := print (include "secretseed.clusterName" .) ".shared" -}}
{{- $namespace := include "secretseed.spec.namespace" . -}}
{{- /* An empty list would mean every Secret, and no rule an invalid store. No Secret can have this name. */ -}}
{{- $nothing := list (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") "resourceNames" (list "NONE")) -}}
{{- /*
An earlier chart listed the Secrets in the second Role, and they must be served until the first has them.
Helm leaves that list for `apply` to empty. Argo CD, which looks nothing up, empties it in the wave after the Job.
*/ -}}
{{- $rules := (lookup "rbac.authorization.k8s.io/v1" "Role" $namespace $account).rules | default $nothing -}}
{{- $handsOver := ne (toJson $rules) (toJson $nothing) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $shared }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "secretseed.labels" . | nindent 4 }}
    secretseed.dev/serves: {{ if .Values.store.allowFind }}find{{ else }}names{{ end }}
  annotations:
    {{- include "secretseed.wave" "setup" | nindent 4 }}
    secretseed.dev/store: {{ quote .Values.store.name }}
    {{- if $handsOver }}
    secretseed.dev/replaces: {{ $account }}
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $account }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "secretseed.labels" . | nindent 4 }}
  annotations:
    {{- include "secretseed.wave" "store" | nindent 4 }}
    argocd.argoproj.io/sync-options: ServerSideApply=true
    {{- if $handsOver }}
    helm.toolkit.fluxcd.io/driftDetection: disabled
    {{- end }}
rules: {{ toJson $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $keeper }}
  namespace: {{ quote $namespace }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    resourceNames: [{{ $shared }}{{ if $handsOver }}, {{ $account }}{{ end }}]
    verbs: [list, update]
{{- range $role := list $shared $account $keeper }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "secretseed.labels" $ | nindent 4 }}
  annotations:
    {{- include "secretseed.wave" (eq $role $account | ternary "store" "setup") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ eq $role $keeper | ternary (include "secretseed.name" $) $account }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}

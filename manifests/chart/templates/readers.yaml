{{- /* What the binary needs to keep the spec's `readers`. readers-policy.yaml confines these rights. */ -}}
{{- if include "secretseed.keepsReaders" . -}}
{{- $name := print (include "secretseed.clusterName" .) ".readers" -}}
{{- $namespace := include "secretseed.spec.namespace" . -}}
{{- $settings := print "secretseed-readers-" (include "secretseed.spec.ownerHash" .) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $settings }}
  namespace: {{ quote $namespace }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
data:
  store.json: {{ include "secretseed.readerSettings" . | quote }}
{{- range $kind := list "Role" "ClusterRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ quote $namespace }}
  {{- end }}
  {{- include "secretseed.setupMetadata" $ | nindent 2 }}
rules:
  {{- if eq $kind "Role" }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $settings }}]
    verbs: [list]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list, create, update, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, create, update, delete]
  {{- else }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  - apiGroups: [external-secrets.io]
    resources: [clustersecretstores, clusterexternalsecrets]
    verbs: [create, update, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ quote $namespace }}
  {{- end }}
  {{- include "secretseed.setupMetadata" $ | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "secretseed.name" $ }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}

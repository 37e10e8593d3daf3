{{- if .Values.consumers.enabled -}}
{{- $name := include "secretseed.clusterName" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
rules:
  - apiGroups: [external-secrets.io]
    resources: [externalsecrets, clusterexternalsecrets, secretstores, clustersecretstores]
    verbs: [get, list, watch]
  {{- if include "secretseed.hasPolicies" . }}
  - apiGroups: [external-secrets.io]
    resources: [externalsecrets, clusterexternalsecrets]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "secretseed.name" . }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}

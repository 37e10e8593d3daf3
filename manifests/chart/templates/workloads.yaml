{{- if (.Values.workloads).restartWithoutPolicy -}}
  {{- fail "Remove workloads.restartWithoutPolicy: the right to restart is granted only where an admission policy limits it, from Kubernetes 1.30." -}}
{{- end -}}
{{- if (.Values.workloads).enabled -}}
{{- $name := include "secretseed.workloadsName" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [apps]
    resources: [replicasets, deployments, statefulsets, daemonsets]
    verbs: [get, list]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list]
  {{- if include "secretseed.hasPolicies" . }}
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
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

{{/* Gives "true" if the cluster has admission policies. The version counts too, because `helm template` knows no kinds. */}}
{{- define "secretseed.hasPolicies" -}}
  {{- if or
    (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy")
    (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) -}}
    true
  {{- end -}}
{{- end -}}

{{/* The name of the objects for workloads.enabled. A namespace has no dot, so no release has this one as its clusterName. */}}
{{- define "secretseed.workloadsName" -}}
  {{- include "secretseed.clusterName" . }}.workloads
{{- end -}}

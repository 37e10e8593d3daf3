{{- /*
RBAC cannot limit a patch to one field, and whoever can patch an ExternalSecret can point it at
anything that its stores serve.
*/ -}}
{{- if and .Values.consumers.enabled (include "secretseed.hasPolicies" .) -}}
{{- $name := include "secretseed.clusterName" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [external-secrets.io]
        apiVersions: ["*"]
        resources: [externalsecrets, clusterexternalsecrets, pushsecrets]
        operations: [UPDATE]
  matchConditions:
    - name: secretseed
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "secretseed.name" . }}'
    {{- if include "secretseed.keepsReaders" . }}
    {{- /* readers-policy.yaml confines these. */}}
    - name: not-a-readers-copy
      expression: >-
        request.resource.resource != 'clusterexternalsecrets'
        || oldObject.metadata.?labels[?'secretseed.dev/store'].orValue('') != {{ toJson .Values.store.name }}
    {{- end }}
  {{- /* A ClusterExternalSecret wipes annotations put on its children, and hands down its own. */}}
  variables:
    - name: oldHandedDown
      expression: oldObject.?spec.?externalSecretMetadata.?annotations.orValue({})
    - name: newHandedDown
      expression: object.?spec.?externalSecretMetadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
    - name: newAnnotations
      expression: object.metadata.?annotations.orValue({})
  validations:
    - message: secretseed may change only the annotation secretseed.dev/refresh
      reason: Forbidden
      expression: >-
        object.metadata.?labels == oldObject.metadata.?labels
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
        && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        && [variables.oldAnnotations, variables.newAnnotations].all(m, m.all(k,
        k == 'secretseed.dev/refresh' || variables.oldAnnotations[?k] == variables.newAnnotations[?k]))
        && [oldObject.spec, object.spec].all(m, m.all(k,
        k == 'externalSecretMetadata' || oldObject.spec[?k] == object.spec[?k]))
        && object.spec.?externalSecretMetadata.?labels == oldObject.spec.?externalSecretMetadata.?labels
        && [variables.oldHandedDown, variables.newHandedDown].all(m, m.all(k,
        k == 'secretseed.dev/refresh' || variables.oldHandedDown[?k] == variables.newHandedDown[?k]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}

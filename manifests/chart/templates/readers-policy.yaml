{{- /* RBAC cannot limit a create, and whoever can make a store can read any Secret that some account can. */ -}}
{{- if include "secretseed.keepsReaders" . -}}
{{- $name := print (include "secretseed.clusterName" .) ".readers" -}}
{{- $namespace := include "secretseed.spec.namespace" . -}}
{{- $settings := include "secretseed.readerSettings" . | fromJson -}}
{{- $store := $settings.store -}}
{{- $user := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "secretseed.name" .) -}}
{{- $sharedRoles := list (print "secretseed-shared-" (include "secretseed.spec.ownerHash" .)) (print (include "secretseed.name" .) "-store") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [serviceaccounts]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ["*"]
        resources: [roles, rolebindings]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [external-secrets.io]
        apiVersions: ["*"]
        resources: [clustersecretstores, clusterexternalsecrets]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: secretseed
      expression: request.userInfo.username == {{ toJson $user }}
    - name: not-the-shared-store
      expression: request.operation != 'UPDATE' || request.resource.resource != 'roles' || !(request.name in {{ toJson $sharedRoles }})
    {{- /* policy.yaml limits these to a refresh. */}}
    - name: not-a-refresh
      expression: >-
        request.operation != 'UPDATE' || request.resource.resource != 'clusterexternalsecrets'
        || oldObject.metadata.?labels[?'secretseed.dev/store'].orValue('') == {{ toJson $store }}
  variables:
    - name: it
      expression: "request.operation == 'DELETE' ? dyn(oldObject) : dyn(object)"
    - name: writes
      expression: "request.operation == 'DELETE' ? '' : request.resource.resource"
    - name: reader
      expression: variables.it.metadata.?labels[?'secretseed.dev/reader'].orValue('')
    - name: account
      expression: >-
        'reader.' + {{ toJson $store }} + '.' + variables.reader
    - name: store
      expression: >-
        {{ toJson $store }} + '-' + variables.reader
    - name: listed
      expression: variables.reader in {{ toJson $settings.namespaces }}
  validations:
    - message: secretseed may touch only the objects that carry its release's label
      reason: Forbidden
      expression: >-
        variables.reader != ''
        && variables.it.metadata.?labels[?'secretseed.dev/store'].orValue('') == {{ toJson $store }}
        && (request.operation != 'UPDATE' || oldObject.metadata.?labels == object.metadata.?labels)
    - message: secretseed may make only a reader's own account, Role and binding
      reason: Forbidden
      expression: >-
        !(variables.writes in ['serviceaccounts', 'roles', 'rolebindings']) || variables.it.metadata.name == variables.account
    - message: secretseed may grant a reader's Role only to that reader's account
      reason: Forbidden
      expression: >-
        variables.writes != 'rolebindings' || variables.it.roleRef.kind == 'Role' && variables.it.roleRef.name == variables.account
        && variables.it.?subjects.orValue([]).all(s,
        s.kind == 'ServiceAccount' && s.name == variables.account && s.?namespace.orValue('') == {{ toJson $namespace }})
    - message: secretseed may make only stores that read its own namespace, with a reader's account
      reason: Forbidden
      expression: >-
        variables.writes != 'clustersecretstores' || variables.it.metadata.name == variables.store
        && variables.it.spec.provider.all(k, k == 'kubernetes') && [variables.it.spec.provider.kubernetes].all(p,
        p.all(k, k in ['remoteNamespace', 'server', 'auth']) && p.remoteNamespace == {{ toJson $namespace }}
        && p.server.url == {{ toJson $settings.server.url }} && p.auth.all(k, k == 'serviceAccount')
        && p.auth.serviceAccount.name == variables.account && p.auth.serviceAccount.?namespace.orValue('') == {{ toJson $namespace }})
    - message: secretseed may serve only one reader with a store, within store.namespaces or store.namespaceSelector
      reason: Forbidden
      expression: >-
        variables.writes != 'clustersecretstores' || size(variables.it.spec.?conditions.orValue([])) == 1
        && variables.it.spec.conditions.all(c,
        variables.listed && c.all(k, k == 'namespaces') && c.namespaces == [variables.reader]
        {{- with $settings.selector }}
        || c.all(k, k == 'namespaceSelector')
        && c.namespaceSelector.matchExpressions.exists(e, e.key == 'kubernetes.io/metadata.name' && e.operator == 'In' && e.values == [variables.reader])
        {{- range $label, $value := .matchLabels }}
        && c.namespaceSelector.matchLabels[{{ toJson $label }}] == {{ toString $value | toJson }}
        {{- end }}
        {{- range .matchExpressions }}
        && c.namespaceSelector.matchExpressions.exists(e,
        e.key == {{ toJson .key }} && e.operator == {{ toJson .operator }} && e.?values.orValue([]) == {{ .values | default list | toJson }})
        {{- end }}
        {{- end }})
    - message: secretseed may copy only from a reader's store into that reader's namespace
      reason: Forbidden
      expression: >-
        variables.writes != 'clusterexternalsecrets' || {{ if not $settings.selector }}variables.listed && {{ end }}[variables.it.spec].all(s,
        !has(s.namespaces) && !has(s.namespaceSelector) && size(s.namespaceSelectors) == 1
        && s.namespaceSelectors[0].matchLabels['kubernetes.io/metadata.name'] == variables.reader
        && [s.externalSecretSpec].all(e,
        e.secretStoreRef.kind == 'ClusterSecretStore' && e.secretStoreRef.name == variables.store
        && size(e.?data.orValue([])) + size(e.?dataFrom.orValue([])) > 0
        && e.?data.orValue([]).all(d, !has(d.sourceRef)) && e.?dataFrom.orValue([]).all(d, d.all(k, k == 'extract'))
        && e.target.all(k, k in ['name', 'creationPolicy', 'deletionPolicy', 'template']) && e.target.creationPolicy == 'Owner'
        && e.target.template.all(k, k in ['type', 'metadata', 'engineVersion', 'mergePolicy'])
        && e.target.template.type != 'kubernetes.io/service-account-token'
        && e.target.template.metadata.labels['secretseed.dev/copy'] == 'true'))
---
{{ include "secretseed.policyBinding" (dict "root" . "name" $name) }}
---
{{- /* External Secrets Operator takes over a Secret that has a copy's name, and overwrites it without a word. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}.copies
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels:
        secretseed.dev/copy: "true"
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [UPDATE]
  validations:
    - message: a copy by secretseed may not replace a Secret that has other values
      reason: Forbidden
      expression: >-
        oldObject.metadata.?labels[?'secretseed.dev/copy'].orValue('') == 'true'
        || oldObject.?data.orValue({}).all(k, object.?data[?k] == oldObject.?data[?k])
---
{{ include "secretseed.policyBinding" (dict "root" . "name" (print $name ".copies")) }}
---
{{- /* Before that, it labels the Secret as its own. Its field manager names the ExternalSecret, and ours start with "secretseed.". */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}.labels
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels:
        reconcile.external-secrets.io/managed: "true"
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [UPDATE]
  validations:
    - message: a copy by secretseed may not take over a Secret unasked
      reason: Forbidden
      expression: >-
        ['reconcile.external-secrets.io/managed', 'secretseed.dev/copy'].exists(k, oldObject.metadata.?labels[?k].orValue('') == 'true')
        || !dyn(request).?options.?fieldManager.orValue('').startsWith('externalsecrets.external-secrets.io/secretseed.')
---
{{ include "secretseed.policyBinding" (dict "root" . "name" (print $name ".labels")) }}
---
{{- /* RBAC lets the account grant whatever it may do itself, which includes reading the companions. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}.roles
  {{- include "secretseed.setupMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ["*"]
        resources: [roles]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: secretseed
      expression: request.userInfo.username == {{ toJson $user }}
  validations:
    - message: secretseed may grant only get on named Secrets, and never on a companion
      reason: Forbidden
      expression: >-
        !has(object.rules) || object.rules == null || object.rules.all(r, r.apiGroups == [''] && r.resources == ['secrets'] && (
        r.verbs == ['get'] && size(r.?resourceNames.orValue([])) > 0
        && r.resourceNames.all(n, !n.startsWith('secretseed-') || !n.matches('^secretseed-[0-9a-f]{16}$'))
        {{- if .Values.store.allowFind }}
        || r.verbs == ['list'] && request.name == {{ first $sharedRoles | toJson }}
        {{- end }}))
---
{{ include "secretseed.policyBinding" (dict "root" . "name" (print $name ".roles")) }}
{{- end }}

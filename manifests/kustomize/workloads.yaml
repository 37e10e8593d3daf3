# The rights to see pods and to restart workloads, and the policy that limits a restart.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: secretseed.workloads
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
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
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: secretseed.workloads
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: secretseed.workloads
subjects:
  - kind: ServiceAccount
    name: secretseed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: secretseed.workloads
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: ["*"]
        resources: [deployments, statefulsets, daemonsets]
        operations: [UPDATE]
      - apiGroups: [argoproj.io]
        apiVersions: ["*"]
        resources: [rollouts]
        operations: [UPDATE]
  matchConditions:
    - name: secretseed
      # Any namespace, because kustomize does not rewrite expressions.
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:secretseed$')
  variables:
    - name: old
      expression: dyn(oldObject)
    - name: new
      expression: dyn(object)
    - name: isRollout
      expression: request.resource.resource == 'rollouts'
    - name: oldAnnotations
      expression: variables.old.metadata.?annotations.orValue({})
    - name: newAnnotations
      expression: variables.new.metadata.?annotations.orValue({})
    - name: oldPod
      expression: variables.old.spec.template
    - name: newPod
      expression: variables.new.spec.template
    - name: oldPodAnnotations
      expression: variables.oldPod.metadata.?annotations.orValue({})
    - name: newPodAnnotations
      expression: variables.newPod.metadata.?annotations.orValue({})
  validations:
    - message: "secretseed may restart only a workload whose pod template has secretseed.dev/on-change: restart"
      reason: Forbidden
      expression: >-
        variables.isRollout && variables.old.spec.?workloadRef.hasValue()
        || variables.oldPodAnnotations[?'secretseed.dev/on-change'].orValue('') == 'restart'
    - message: secretseed may change only the annotation secretseed.dev/restarted-for of the pod template, or a Rollout's restartAt
      reason: Forbidden
      expression: >-
        [variables.old.metadata, variables.new.metadata].all(m, m.all(k,
        k in ['annotations', 'generation', 'managedFields'] || variables.old.metadata[?k] == variables.new.metadata[?k]))
        && [variables.oldAnnotations, variables.newAnnotations].all(m, m.all(k,
        k == 'deprecated.daemonset.template.generation' || variables.oldAnnotations[?k] == variables.newAnnotations[?k]))
        && [variables.old.spec, variables.new.spec].all(m, m.all(k,
        k == (variables.isRollout ? 'restartAt' : 'template') || variables.old.spec[?k] == variables.new.spec[?k]))
        && (variables.isRollout || variables.oldPod.spec == variables.newPod.spec
        && [variables.oldPod.metadata, variables.newPod.metadata].all(m, m.all(k,
        k == 'annotations' || variables.oldPod.metadata[?k] == variables.newPod.metadata[?k]))
        && [variables.oldPodAnnotations, variables.newPodAnnotations].all(m, m.all(k,
        k == 'secretseed.dev/restarted-for' || variables.oldPodAnnotations[?k] == variables.newPodAnnotations[?k])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: secretseed.workloads
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
spec:
  policyName: secretseed.workloads
  validationActions: [Deny]

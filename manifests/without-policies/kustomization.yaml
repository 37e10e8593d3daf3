# For Kubernetes before 1.30, which has no admission policies. It takes them out of the base,
# and with them the cluster-wide writes that they would limit.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {group: admissionregistration.k8s.io, name: 'secretseed(\.workloads)?'}
    patch: '{kind: Any, metadata: {name: any}, $patch: delete}'
  - target: {kind: ClusterRole, name: secretseed}
    patch: |
      - {op: test, path: /rules/1/verbs, value: [patch]}
      - {op: remove, path: /rules/1}
  - target: {kind: ClusterRole, name: secretseed.workloads}
    patch: |
      - {op: test, path: /rules/4/verbs, value: [patch]}
      - {op: remove, path: /rules/4}
      - {op: test, path: /rules/3/verbs, value: [patch]}
      - {op: remove, path: /rules/3}

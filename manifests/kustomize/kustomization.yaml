# The chart's default objects, for use without Helm. docs/reference/deployment.md shows an overlay, which
# must supply the image and the spec. The namespace is left out so that no delete can reach it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: global-secrets
labels:
  - pairs:
      app.kubernetes.io/name: secretseed
resources:
  - account.yaml
  - consumers.yaml
  - workloads.yaml
  - job.yaml
  - cronjob.yaml
configMapGenerator:
  - name: secretseed
    literals:
      - spec.yaml=[]
    options:
      # A new name for each spec would change the Job's pod template, which cannot change.
      disableNameSuffixHash: true
      annotations:
        argocd.argoproj.io/sync-wave: "-2"
        argocd.argoproj.io/sync-options: ServerSideApply=true

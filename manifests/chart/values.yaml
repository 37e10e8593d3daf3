# This file is the reference of the chart's values.

# For the `condition` of a parent chart's dependency. Without such a condition, false is refused.
enabled: true

# The text of the spec: --set-file spec=config.yaml. This or `specs` is required.
# The Secrets go to the spec's `namespace`, or else to global-secrets. It must exist already.
spec: ""

# A spec of several files, as a map from each file's name to its text. The names end in .yaml,
# .yml or .json. `spec` counts as the file spec.yaml. In a flag, escape the dot:
#   --set-file 'specs.shop\.yaml=secrets/shop.yaml'
# The files are UTF-8, and go into one ConfigMap, so together they may have 1 MiB. That is about
# 7,000 Secrets of 150 bytes each, which fit in the default memory limit. Split a larger spec
# between releases, each with its own `owner` and `store.name`.
specs: {}

image:
  # Where you pushed the result of `make image`, without a tag. Required.
  repository: ""
  # TAG or TAG@sha256:DIGEST. If empty, the version of a packaged chart, or else `dev`.
  # Quote a tag such as "1.10", which YAML would read as 1.1.
  tag: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
  # The names of pull Secrets in the release's namespace.
  pullSecrets: []

# Passes --no-create to every run, so that a cluster that is being restored gets no new values.
# A missing value or a due rotation then fails the run.
noCreate: false

# Lets `exec` targets run. The image must hold their programs. Whoever can edit the spec can then
# run those programs with the pod's rights.
allowExec: false

# The time that one pass may take. A Job's deadline is twice this plus two minutes.
# Raise Helm's --timeout with it.
timeoutSeconds: 300

argocd:
  # The Application that holds this release, as NAMESPACE_NAME if it is outside Argo CD's namespace.
  # If set, the Secrets show in its tree. Argo CD still never prunes or deletes them.
  application: ""
  # Argo CD's own installationID, if argocd-cm sets one. It needs `application`.
  installationID: ""
  # The sync wave of the CronJobs and the loop. With 0 they do not wait for a parent chart's objects.
  runWave: 100

cronJob:
  # How often to look for work. Each Secret's own schedule is in the spec, and a rotation happens
  # at the first run after it is due.
  schedule: "*/15 * * * *"
  # The zone of this schedule and of the backup's, such as Europe/Berlin. If empty, the cluster's.
  timeZone: ""
  # Stops the CronJob's runs. The Job still runs at each deploy. To hold back only rotations,
  # use `pauseUntil` in the spec.
  suspend: false
  monitoring:
    # Adds alert rules for this CronJob and the backup's. They need Prometheus Operator and kube-state-metrics.
    enabled: false
    # The labels by which your Prometheus selects the rules.
    labels: {}

loop:
  # Replaces the CronJob with a Deployment that runs `secretseed run`, which reacts to changes at once.
  enabled: false
  monitoring:
    # Adds a ServiceMonitor and alert rules, for Prometheus Operator.
    enabled: false
    # The labels by which your Prometheus selects those two.
    labels: {}

backup:
  # Adds a CronJob that writes dated, encrypted backups. It never deletes one.
  enabled: false
  # When it runs.
  schedule: "0 3 * * *"
  # Stops its runs.
  suspend: false
  # The public keys, of age or SSH, to encrypt to. At least one is required.
  recipients: []
  # Where the backups go: set volume.claimName or s3.url.
  volume:
    # An existing PersistentVolumeClaim in the release's namespace. Deleting the namespace deletes the
    # claim too, so give its volume the reclaim policy Retain, and copy the files out of the cluster.
    claimName: ""
    # The group that may write to it. Use null where the cluster assigns one, as OpenShift does.
    fsGroup: 65532
  s3:
    # s3://BUCKET/PREFIX/
    url: ""
    # https://HOST[:PORT] or http://HOST[:PORT]. If empty, Amazon S3.
    endpoint: ""
    # The bucket's region. If empty, the server is asked.
    region: ""
    # An existing Secret in the release's namespace, with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
    credentialsSecret: ""

consumers:
  # Grants the cluster-wide rights to read ExternalSecrets, to refresh them, and to keep the stores and
  # copies of `readers`. Before Kubernetes 1.30 no policy could limit a write, so it grants only reading.
  enabled: true

workloads:
  # Grants the cluster-wide rights to see which pods hold an old value and, from Kubernetes 1.30,
  # to restart the workloads that ask for it.
  enabled: true

store:
  # Adds the shared ClusterSecretStore, and lets the spec have `readers`. It needs External Secrets
  # Operator. Each run of secretseed tells the store which Secrets to serve.
  enabled: false
  # The name that ExternalSecrets refer to. A reader's own store is NAME-NAMESPACE.
  name: global-secrets
  # v1, or v1beta1 for External Secrets Operator before 0.16.
  apiVersion: v1
  # The namespaces that may use the shared store or be readers. This or the selector is required.
  namespaces: []
  # More such namespaces, by matchLabels or matchExpressions.
  namespaceSelector: {}
  # Serves `find`, which lets those namespaces read every Secret in the spec's namespace, history
  # included. While the spec keeps any Secret out of the shared store, `find` is not served and the run fails.
  allowFind: false
  server:
    # The API server's address, for an operator that does not reach it at kubernetes.default.
    url: ""
    # The API server's CA, as PEM text. If empty, the one in the ConfigMap kube-root-ca.crt.
    caBundle: ""

# The values from here on apply to every pod.

# The memory limit leaves room for two argon2id hashes of 64 MiB each. GOMEMLIMIT is set to four
# fifths of it, so that Go collects garbage before the pod would be killed.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 384Mi

# More labels: to match a NetworkPolicy, or to keep out a sidecar that would stop a Job from ending.
podLabels: {}
# More annotations. `linkerd.io/inject: disabled` keeps out Linkerd's sidecar.
podAnnotations: {}
# Added to `kubernetes.io/os: linux`.
nodeSelector: {}
# As in a pod's spec.
tolerations: []
# As in a pod's spec.
affinity: {}
# As in a pod's spec.
priorityClassName: ""
# More variables, as in a container's `env`: HTTPS_PROXY or SSL_CERT_FILE, say. A GOMEMLIMIT here replaces the chart's.
extraEnv: []
# More volumes. The names `spec` and `backups` are taken.
extraVolumes: []
# More mounts. Keep out of /etc/secretseed, which is read as the spec.
extraVolumeMounts: []

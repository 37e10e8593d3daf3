# For the `condition` of a parent chart's dependency.
enabled: true

# The text of the spec: --set-file spec=config.yaml. Required.
spec: ""

image:
  # Where you pushed the result of `make image`. Required.
  repository: ""
  # The chart's appVersion if empty. May end in @sha256:... Quote one such as "1.10".
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# Fail rather than make a new value, while a cluster is being restored.
noCreate: false

# Let `exec` targets run the programs that the spec names. The image must hold them.
allowExec: false

# The time that one pass may take. A Job's deadline is twice this plus 2 minutes, so raise Helm's --timeout with it.
timeoutSeconds: 300

argocd:
  # The Application that holds this release. If set, the Secrets show in its tree.
  # Write NAMESPACE_NAME for one outside Argo CD's namespace.
  application: ""
  # Argo CD's own installationID, if argocd-cm sets one.
  installationID: ""
  # The sync wave of the CronJobs and the loop. With 0 they do not wait for a parent chart's objects.
  runWave: 100

cronJob:
  # How often to look for work. Each Secret's own schedule is in the spec.
  schedule: "*/15 * * * *"
  # For the backup's schedule too. The controller manager's if empty.
  timeZone: ""
  # The Job still runs at each deploy. To hold back only rotations, use pauseUntil in the spec.
  suspend: false
  monitoring:
    # Alert rules for this CronJob and the backup's, for Prometheus Operator and kube-state-metrics.
    enabled: false
    # The labels by which your Prometheus selects them.
    labels: {}

loop:
  # A Deployment that runs `secretseed run`, instead of the CronJob.
  enabled: false
  monitoring:
    # A ServiceMonitor and alert rules, for Prometheus Operator.
    enabled: false
    # The labels by which your Prometheus selects them.
    labels: {}

backup:
  # A CronJob that writes dated, encrypted backups. It never deletes one.
  enabled: false
  schedule: "0 3 * * *"
  suspend: false
  # Public keys, of age or SSH. At least one is required.
  recipients: []
  # Where the backups go: set volume.claimName or s3.url.
  volume:
    # An existing PersistentVolumeClaim in the release's namespace. Deleting the namespace deletes the
    # claim too, so give its volume the reclaim policy Retain, and copy the files out of the cluster.
    claimName: ""
    # The group that may write to it. null where the cluster assigns one, as OpenShift does.
    fsGroup: 65532
  s3:
    # s3://BUCKET/PREFIX/
    url: ""
    # https://HOST[:PORT]. Amazon S3 if empty.
    endpoint: ""
    # The server is asked if empty.
    region: ""
    # An existing Secret in the release's namespace, with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
    credentialsSecret: ""

consumers:
  # Cluster-wide rights to read ExternalSecrets and to refresh them.
  enabled: true

workloads:
  # Cluster-wide rights to see which pods hold an old value, and to restart those that ask for it.
  enabled: true

store:
  # A ClusterSecretStore that serves the declared Secrets.
  enabled: false
  # What ExternalSecrets refer to. A reader's own store is NAME-NAMESPACE.
  name: global-secrets
  # v1beta1 for External Secrets Operator before 0.16.
  apiVersion: v1
  # The namespaces that may use the store, by name or by label. One of the two is required.
  namespaces: []
  namespaceSelector: {}
  # Serve `find`, which lets consumers read every Secret in the namespace, history included.
  allowFind: false
  server:
    # For an operator that does not reach the API server at kubernetes.default.
    url: ""
    # PEM text. The cluster's own CA if empty.
    caBundle: ""

# The rest is for every pod or container.

# The limit leaves room for two argon2id hashes, of 64 MiB each.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 384Mi

# Use these two to keep out a sidecar, which would stop a Job from ending.
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# Such as HTTPS_PROXY or SSL_CERT_FILE.
extraEnv: []
# The names spec and backups are taken.
extraVolumes: []
# Keep out of /etc/secretseed, which is read as the spec.
extraVolumeMounts: []

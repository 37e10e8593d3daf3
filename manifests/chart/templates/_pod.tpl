{{- define "secretseed.image" -}}
  {{- $repository := .Values.image.repository | default "" -}}
  {{- $tag := .Values.image.tag -}}
  {{- if kindIs "invalid" $tag -}}
    {{- $tag = "" -}}
  {{- else if and (kindIs "float64" $tag) (eq (floor $tag) (float64 $tag)) -}}
    {{- /* A values file's 20261225 would print as 2.0261225e+07. */ -}}
    {{- $tag = int64 $tag -}}
  {{- end -}}
  {{- $tag = toString $tag | default .Chart.AppVersion -}}
  {{- if not $repository -}}
    {{- fail "Set image.repository to where you pushed the result of `make image`: --set image.repository=registry.example.com/secretseed" -}}
  {{- else if regexMatch `[@\s]|://|:[^/]*$` $repository -}}
    {{- fail (printf "Set image.repository to a name alone, not %q. A tag or a digest belongs in image.tag." $repository) -}}
  {{- else if not (regexMatch `^\w[-.\w]{0,127}(@sha256:[0-9a-f]{64})?$` $tag) -}}
    {{- fail (printf "Set image.tag to TAG or TAG@sha256:DIGEST, not %q." $tag) -}}
  {{- end -}}
  {{- $repository }}:{{ $tag -}}
{{- end -}}

{{/*
The id names the ConfigMap and not the Secret that carries it. Argo CD then shows the Secret, but
does not compare or prune it.
*/}}
{{- define "secretseed.trackingID" -}}
  {{- $application := .Values.argocd.application -}}
  {{- if not (regexMatch `^([-a-z0-9]+_)?[-.a-z0-9]+$` $application) -}}
    {{- fail (printf "Set argocd.application to the Application's name, or NAMESPACE_NAME for one outside Argo CD's namespace, not %q." $application) -}}
  {{- end -}}
  {{- $application }}:/ConfigMap:{{ .Release.Namespace }}/{{ include "secretseed.name" . -}}
{{- end -}}

{{/* The flags that `apply` and `run` share, as items of a list. */}}
{{- define "secretseed.passFlags" -}}
{{- if .Values.noCreate }}
- --no-create
{{- end }}
{{- if .Values.allowExec }}
- --allow-exec
{{- end }}
{{- if .Values.argocd.application }}
- --argocd-tracking-id={{ include "secretseed.trackingID" . }}
{{- end }}
{{- with .Values.argocd.installationID }}
  {{- if not $.Values.argocd.application }}
    {{- fail "Set argocd.application too: argocd.installationID counts only beside it." }}
  {{- end }}
- {{ print "--argocd-installation-id=" . | quote }}
{{- end }}
{{- end -}}

{{/* The labels and annotations of a pod, from .root, its .component and any .annotations of ours. */}}
{{- define "secretseed.podMetadata" -}}
{{- $ours := set (include "secretseed.selector" .root | fromYaml) "app.kubernetes.io/component" .component -}}
labels:
  {{- merge $ours (.root.Values.podLabels | default dict) | toYaml | nindent 2 }}
{{- with merge dict (.annotations | default dict) (.root.Values.podAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* Four fifths of a quantity of memory, in MiB, as GOMEMLIMIT takes it. It is empty for none. */}}
{{- define "secretseed.goMemoryLimit" -}}
  {{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
  {{- $unit := regexFind `[a-zA-Z]*$` (toString .) -}}
  {{- with mulf (toString . | trimSuffix $unit | float64) (get $units $unit | default 0) 0.8 | int64 -}}
    {{- with div . 1048576 }}{{ . }}MiB{{ end -}}
  {{- end -}}
{{- end -}}

{{/* A container's variables in JSON, from its own .env and the .values. Go does not look at the container's memory limit by itself. */}}
{{- define "secretseed.env" -}}
  {{- $env := concat (.env | default list) (.values.extraEnv | default list) | default list -}}
  {{- $limit := include "secretseed.goMemoryLimit" (((.values.resources).limits).memory | default 0) -}}
  {{- range $env -}}
    {{- if eq .name "GOMEMLIMIT" }}{{ $limit = "" }}{{ end -}}
  {{- end -}}
  {{- with $limit -}}
    {{- $env = append $env (dict "name" "GOMEMLIMIT" "value" .) -}}
  {{- end -}}
  {{- toJson $env -}}
{{- end -}}

{{/*
The spec of a pod that runs the command .args, from .root and its .component. It may also be given
an .account, an .fsGroup, .env, .volumes and .mounts. It ends inside the container, so a caller can
add to that. The user comes from the image, which leaves OpenShift free to assign another.
*/}}
{{- define "secretseed.pod" -}}
{{- $values := .root.Values -}}
serviceAccountName: {{ .account | default (include "secretseed.name" .root) }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with .fsGroup }}
  fsGroup: {{ int64 . }}
  {{- end }}
  seccompProfile:
    type: RuntimeDefault
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector:
  {{- merge dict ($values.nodeSelector | default dict) (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
{{- with $values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.affinity }}
affinity:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
volumes:
  - name: spec
    configMap:
      name: {{ include "secretseed.name" .root }}
  {{- with concat (.volumes | default list) ($values.extraVolumes | default list) }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
containers:
  - name: secretseed
    image: {{ include "secretseed.image" .root | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    args:
      {{- toYaml .args | nindent 6 }}
      - -f
      - /etc/secretseed
      - --timeout={{ int $values.timeoutSeconds }}s
      {{- if ne .component "backup" }}
      {{- include "secretseed.passFlags" .root | trim | nindent 6 }}
      {{- end }}
    {{- with include "secretseed.env" (dict "env" .env "values" $values) | fromJsonArray }}
    env:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    volumeMounts:
      - name: spec
        mountPath: /etc/secretseed
        readOnly: true
      {{- with concat (.mounts | default list) ($values.extraVolumeMounts | default list) }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
    {{- with $values.resources }}
    resources:
      {{- toYaml . | nindent 6 }}
    {{- end }}
{{- end -}}

{{/*
A Job's deadline in seconds. It also ends a Job whose pod never starts, which would otherwise hold
up a sync, or every later run of the CronJob.
*/}}
{{- define "secretseed.deadline" -}}
  {{- mul .Values.timeoutSeconds 2 | add 120 -}}
{{- end -}}

{{/* The spec of a Job. It takes what secretseed.pod takes. */}}
{{- define "secretseed.job" -}}
backoffLimit: 2
activeDeadlineSeconds: {{ include "secretseed.deadline" .root }}
podFailurePolicy:
  rules:
    # An invalid spec does not improve with retries.
    - action: FailJob
      onExitCodes:
        operator: In
        values: [2]
template:
  metadata:
    {{- include "secretseed.podMetadata" . | nindent 4 }}
  spec:
    restartPolicy: Never
    {{- include "secretseed.pod" . | nindent 4 }}
{{- end -}}

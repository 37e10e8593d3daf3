{{- if .Values.loop.enabled -}}
{{- $pod := dict "root" . "component" "loop" "args" (list "run" "--listen=:8080") -}}
{{- /* The kubelet can take a minute to update a mounted spec; a new pod has it at once. */ -}}
{{- $_ := set $pod "annotations" (dict "checksum/spec" (list .Values.spec .Values.specs | toJson | sha256sum)) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "secretseed.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "secretseed.labels" . | nindent 4 }}
  annotations:
    {{- include "secretseed.runWave" . | nindent 4 }}
spec:
  replicas: 1
  {{- /* Two loops with different specs would keep undoing each other's literals and templates. */}}
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "secretseed.selector" . | nindent 6 }}
      app.kubernetes.io/component: loop
  template:
    metadata:
      {{- include "secretseed.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "secretseed.pod" $pod | nindent 6 }}
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "secretseed.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "secretseed.labels" . | nindent 4 }}
  annotations:
    {{- include "secretseed.runWave" . | nindent 4 }}
spec:
  {{- /* Metrics matter most when the pod is not ready. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "secretseed.selector" . | nindent 4 }}
    app.kubernetes.io/component: loop
  ports:
    - name: http
      port: 8080
      targetPort: http
{{- end }}

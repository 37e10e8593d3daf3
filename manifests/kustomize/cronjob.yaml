apiVersion: batch/v1
kind: CronJob
metadata:
  name: secretseed
  annotations:
    argocd.argoproj.io/sync-wave: "100"
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 720
      podFailurePolicy:
        rules:
          # An invalid spec does not improve with retries.
          - action: FailJob
            onExitCodes:
              operator: In
              values: [2]
      template:
        metadata:
          labels:
            app.kubernetes.io/component: cron
            app.kubernetes.io/name: secretseed
        spec:
          restartPolicy: Never
          serviceAccountName: secretseed
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          nodeSelector:
            kubernetes.io/os: linux
          volumes:
            - name: spec
              configMap:
                name: secretseed
          containers:
            - name: secretseed
              image: secretseed
              imagePullPolicy: IfNotPresent
              args:
                - apply
                - -f
                - /etc/secretseed
                - --timeout=300s
              env:
                # Four fifths of the memory limit. Change the two together.
                - name: GOMEMLIMIT
                  value: 307MiB
              volumeMounts:
                - name: spec
                  mountPath: /etc/secretseed
                  readOnly: true
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              resources:
                limits:
                  memory: 384Mi
                requests:
                  cpu: 50m
                  memory: 64Mi

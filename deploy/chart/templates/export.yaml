{{- include "quaycast.check" . }}
{{- if .Values.export.enabled }}
apiVersion: batch/v1
kind: CronJob
metadata:
  # A CronJob's name may have 52 characters.
  name: {{ include "quaycast.name" . | trunc 45 | trimSuffix "-" | trimSuffix "." }}-export
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.export.schedule | quote }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      # One that is stuck would otherwise hold back all later ones.
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels:
            # Not the workers' name, by which the Services and the disruption budget select.
            app.kubernetes.io/name: {{ .Chart.Name }}-export
            app.kubernetes.io/instance: {{ .Release.Name | quote }}
            {{- with .Values.podLabels }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          annotations: {{ toJson .Values.podAnnotations }}
        spec:
          {{- include "quaycast.pod" . | nindent 10 }}
            - name: exports
              persistentVolumeClaim: {claimName: {{ .Values.export.claimName | quote }}}
          restartPolicy: Never
          containers:
            - name: export
              {{- include "quaycast.container" . | nindent 14 }}
                - {name: exports, mountPath: /exports}
              workingDir: /exports
              command: [sh, -c, {{ .Files.Get "files/export.sh" | toJson }}, export]
              args: [{{ .Values.export.keep | int | quote }}]
              resources:
                {{- toYaml .Values.export.resources | nindent 16 }}
{{- end }}

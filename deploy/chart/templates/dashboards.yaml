{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "quaycast.name" . }}-dashboards
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
    {{- with .Values.dashboards.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
  {{ base $path }}: {{ $.Files.Get $path | fromJson | toRawJson | quote }}
  {{- end }}
{{- end }}

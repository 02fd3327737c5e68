{{/* Short enough to take a suffix. */}}
{{- define "quaycast.name" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{/* Prometheus's `job` label, which keeps releases apart in rules and dashboards. */}}
{{- define "quaycast.job" -}}
{{ .Release.Namespace }}/{{ include "quaycast.name" . }}
{{- end -}}

{{- define "quaycast.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "quaycast.labels" -}}
{{ include "quaycast.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}

{{- define "quaycast.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "quaycast.name" .) "") }}
{{- end -}}

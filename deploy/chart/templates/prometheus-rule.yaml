{{- if .Values.prometheusRule.enabled }}
{{- $text := .Files.Get "rules/alerts.yaml"
  | replace "job=\"quaycast\"" (printf "job=%q" (include "quaycast.job" .))
  | replace "docs/runbook.md#" (printf "%s#" .Values.prometheusRule.runbookUrl) }}
{{- $groups := list }}
{{- $unknown := .Values.prometheusRule.disabled }}
{{- range $group := (fromYaml $text).groups }}
{{- $rules := list }}
{{- range $group.rules }}
{{- if has .alert $unknown }}
{{- $unknown = without $unknown .alert }}
{{- else }}
{{- /* Alertmanager's routes and Kubernetes tools go by this label, which the rules' aggregations drop. */}}
{{- $_ := set .labels "namespace" $.Release.Namespace }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
{{- if $rules }}{{ $groups = append $groups (set $group "rules" $rules) }}{{ end }}
{{- end }}
{{- with $unknown }}{{ fail (printf "prometheusRule.disabled names %s, which is no alert" (first .)) }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "quaycast.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}

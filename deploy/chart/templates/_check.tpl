{{/* Refuses values that do not go together, where the schema could not say why. */}}
{{- define "quaycast.check" -}}
{{- if not .Values.export -}}
{{- fail "--reuse-values has kept an older chart's defaults; use --reset-then-reuse-values, or your values file" -}}
{{- end -}}
{{- $sasl := .Values.kafka.sasl -}}
{{- $sources := len (compact (list $sasl.oauth.tokenUrl $sasl.awsRegion)) -}}
{{- if ne $sources (eq $sasl.mechanism "OAUTHBEARER" | ternary 1 0) -}}
{{- fail "kafka.sasl.mechanism OAUTHBEARER takes one of oauth.tokenUrl and awsRegion, and no other mechanism takes either" -}}
{{- end -}}
{{- if and (or $sasl.oauth.scope $sasl.oauth.caSecret.name) (not $sasl.oauth.tokenUrl) -}}
{{- fail "kafka.sasl.oauth needs its tokenUrl" -}}
{{- end -}}
{{- if and .Values.anonymousAccess .Values.tokenSecret.name -}}
{{- fail "anonymousAccess would leave tokenSecret unused; set only one" -}}
{{- end -}}
{{- end -}}

{{/* The name and key of the token's Secret, as JSON. The name is empty where there is no token. */}}
{{- define "quaycast.tokenSecret" -}}
{{- if or .Values.tokenSecret.name .Values.anonymousAccess -}}
{{ toJson .Values.tokenSecret }}
{{- else -}}
{{ dict "name" (printf "%s-token" (include "quaycast.name" .)) "key" "token" | toJson }}
{{- end -}}
{{- end -}}

{{/* The generated token in base64, if there is one: that in the cluster, or else one draw for all templates. */}}
{{- define "quaycast.generatedToken" -}}
{{- if not (or .Values.tokenSecret.name .Values.anonymousAccess) -}}
{{- if not (hasKey .Release "token") -}}
{{- $secret := include "quaycast.tokenSecret" . | fromJson -}}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $secret.name | dig "data" $secret.key "" -}}
{{- $_ := set .Release "token" ($kept | default (randAlphaNum 40 | b64enc)) -}}
{{- end -}}
{{ .Release.token }}
{{- end -}}
{{- end -}}

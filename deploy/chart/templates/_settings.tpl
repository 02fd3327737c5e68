{{/* The Secrets in use. Each becomes a file in /etc/quaycast/secrets, under the name of its setting. */}}
{{- define "quaycast.secrets" -}}
{{- include "quaycast.check" . -}}
{{- $client := .Values.kafka.tls.clientSecret -}}
{{- range $setting, $secret := dict
  "kafka_ca_file" .Values.kafka.tls.caSecret
  "kafka_cert_file" (dict "name" $client.name "key" $client.certKey)
  "kafka_key_file" (dict "name" $client.name "key" $client.keyKey)
  "kafka_password_file" .Values.kafka.sasl.passwordSecret
  "kafka_oauth_ca_file" .Values.kafka.sasl.oauth.caSecret
  "redis_password_file" .Values.redis.passwordSecret
  "redis_ca_file" .Values.redis.caSecret
  "schema_registry_auth_file" .Values.schemaRegistry.authSecret
  "schema_registry_ca_file" .Values.schemaRegistry.caSecret
  "token_file" (include "quaycast.tokenSecret" . | fromJson)
}}
{{- if $secret.name }}
{{ $setting }}: {{ toJson $secret }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The text of quaycast.toml. */}}
{{- define "quaycast.settings" -}}
{{- include "quaycast.check" . -}}
{{- $own := dict
  "kafka" .Values.kafka.brokers
  "kafka_tls" .Values.kafka.tls.enabled
  "kafka_sasl" .Values.kafka.sasl.mechanism
  "kafka_username" .Values.kafka.sasl.username
  "kafka_oauth_token_url" .Values.kafka.sasl.oauth.tokenUrl
  "kafka_oauth_scope" .Values.kafka.sasl.oauth.scope
  "kafka_aws_region" .Values.kafka.sasl.awsRegion
  "redis" .Values.redis.url
  "redis_sentinels" .Values.redis.sentinels
  "redis_cluster" .Values.redis.cluster
  "schema_registry" .Values.schemaRegistry.url
  "host" "0.0.0.0"
  "port" 8080
-}}
{{- range $setting, $_ := include "quaycast.secrets" . | fromYaml -}}
{{- $_ := set $own $setting (printf "/etc/quaycast/secrets/%s" $setting) -}}
{{- end -}}
{{- /* Redis's client takes this one from the URL. */ -}}
{{- with $own.redis_ca_file -}}
{{- $_ := set $own "redis" (printf "%s%sssl_ca_certs=%s" $own.redis (contains "?" $own.redis | ternary "&" "?") .) -}}
{{- $_ := unset $own "redis_ca_file" -}}
{{- end -}}
{{- range $name, $value := $own -}}
{{- if $value -}}
{{ $name }} = {{ toJson $value }}
{{ end -}}
{{- end -}}
{{- range $name, $value := .Values.settings -}}
{{- if or (hasKey $own $name) (hasSuffix "_file" $name) -}}
{{- fail (printf "settings.%s is the chart's to set; values.yaml shows the value that gives it" $name) -}}
{{- end -}}
{{ $name }} = {{ include "quaycast.toml" $value }}
{{ end -}}
{{- end -}}

{{/* A value as inline TOML. Helm's toToml would write every whole number as a float. */}}
{{- define "quaycast.toml" -}}
{{- $parts := list -}}
{{- if kindIs "map" . -}}
{{- range $name, $value := . -}}
{{- $parts = append $parts (printf "%s = %s" (toJson $name) (include "quaycast.toml" $value)) -}}
{{- end -}}
{{ printf "{%s}" (join ", " $parts) }}
{{- else if kindIs "slice" . -}}
{{- range . }}{{ $parts = append $parts (include "quaycast.toml" .) }}{{ end -}}
[{{ join ", " $parts }}]
{{- else if kindIs "invalid" . -}}
{{- fail "a value under settings is null; leave it out instead" -}}
{{- else -}}
{{ toJson . }}
{{- end -}}
{{- end -}}

{{- if include "quaycast.generatedToken" . }}
{{- $secret := include "quaycast.tokenSecret" . | fromJson }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret.name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
data:
  {{ $secret.key }}: {{ include "quaycast.generatedToken" . | quote }}
{{- end }}

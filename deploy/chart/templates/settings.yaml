apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "quaycast.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
data:
  quaycast.toml: |
    {{- include "quaycast.settings" . | trim | nindent 4 }}

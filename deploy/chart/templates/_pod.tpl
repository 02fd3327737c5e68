{{/* What the workers' pods and the export's have in common. Each of these ends with a list that may be added to. */}}
{{- define "quaycast.pod" -}}
automountServiceAccountToken: false
# A Service named quaycast would otherwise set QUAYCAST_PORT=tcp://..., which quaycast reads as its own.
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
volumes:
  - name: tmp
    emptyDir: {sizeLimit: 1Gi}
  - name: settings
    configMap:
      name: {{ include "quaycast.name" . }}
  {{- with include "quaycast.secrets" . | fromYaml }}
  - name: secrets
    projected:
      defaultMode: 288 # 0440
      sources:
        {{- range $setting, $secret := . }}
        - secret:
            name: {{ $secret.name | quote }}
            items:
              - {key: {{ $secret.key | quote }}, path: {{ $setting }}}
        {{- end }}
  {{- end }}
{{- end -}}

{{- define "quaycast.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  # As a variable, so that `kubectl exec ... -- quaycast doctor` finds it too.
  - {name: QUAYCAST_CONFIG, value: /etc/quaycast/settings/quaycast.toml}
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: settings, mountPath: /etc/quaycast/settings, readOnly: true}
  {{- if include "quaycast.secrets" . | fromYaml }}
  - {name: secrets, mountPath: /etc/quaycast/secrets, readOnly: true}
  {{- end }}
{{- end -}}

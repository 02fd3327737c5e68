{{- $secrets := include "quaycast.secrets" . | fromYaml -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "quaycast.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  {{- $recreates := eq .Values.strategy.type "Recreate" }}
  strategy:
    {{- $recreates | ternary (pick .Values.strategy "type") .Values.strategy | toYaml | nindent 4 }}
  selector:
    matchLabels:
      {{- include "quaycast.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "quaycast.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # Settings are read at start, so a change must replace the pods.
        checksum/settings: {{ include "quaycast.settings" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named quaycast would otherwise set QUAYCAST_PORT=tcp://..., which the worker reads as its own.
      enableServiceLinks: false
      # The worker takes up to 30 seconds to finish the fetches in hand and leave its group.
      terminationGracePeriodSeconds: 45
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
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
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "quaycast.selector" . | nindent 14 }}
      containers:
        - name: worker
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run]
          env:
            # As a variable, so that `kubectl exec ... -- quaycast doctor` finds it too.
            - {name: QUAYCAST_CONFIG, value: /etc/quaycast/settings/quaycast.toml}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # It passes while Kafka or Redis is away, since a restart would not help.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          # A rebalance makes every worker unready for a moment. That should not empty the Service.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/quaycast/settings, readOnly: true}
            {{- if $secrets }}
            - {name: secrets, mountPath: /etc/quaycast/secrets, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        - name: settings
          configMap:
            name: {{ include "quaycast.name" . }}
        {{- if $secrets }}
        - name: secrets
          projected:
            defaultMode: 288 # 0440
            sources:
              {{- range $setting, $secret := $secrets }}
              - secret:
                  name: {{ $secret.name | quote }}
                  items:
                    - {key: {{ $secret.key | quote }}, path: {{ $setting }}}
              {{- end }}
        {{- end }}

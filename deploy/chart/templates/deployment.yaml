{{- include "quaycast.check" . -}}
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
  minReadySeconds: {{ .Values.minReadySeconds }}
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
        # Settings and the token are read at start, so a change must replace the pods.
        checksum/settings: {{ include "quaycast.settings" . | sha256sum | quote }}
        {{- with include "quaycast.generatedToken" . }}
        checksum/token: {{ sha256sum . | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "quaycast.pod" . | nindent 6 }}
      {{- with include "quaycast.serviceAccount" . }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      # The worker takes up to 30 seconds to finish the fetches in hand and leave its group.
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "quaycast.selector" . | nindent 14 }}
      containers:
        - name: worker
          {{- include "quaycast.container" . | nindent 10 }}
          args: [run]
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # It fails only if the polling thread has stopped. While Kafka or Redis is away, a restart would not help.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          # A worker is unready while it loads the sites of a rebalance. That should not empty the Service.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}

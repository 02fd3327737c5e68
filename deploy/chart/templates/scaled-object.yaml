{{- if .Values.autoscaling.enabled }}
{{- $scaling := .Values.autoscaling }}
{{- $partitions := .Values.settings.partitions | default 6 | int }}
{{- if gt (int $scaling.maxReplicas) $partitions }}
{{- fail (printf "autoscaling.maxReplicas is above the %d partitions, and further workers would own no site" $partitions) }}
{{- end }}
{{- if gt (int $scaling.minReplicas) (int $scaling.maxReplicas) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" }}
{{- end }}
{{- $job := printf "{job=%q}" (include "quaycast.job" .) }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "quaycast.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "quaycast.name" . }}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change is a rebalance, after which sites are loaded again. A burst is not worth one.
      behavior:
        scaleUp: {stabilizationWindowSeconds: 300}
        scaleDown: {stabilizationWindowSeconds: 1800}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ $scaling.prometheusUrl | quote }}
        query: >-
          max(quaycast_intake_lag_messages{{ $job }})
          + (sum(quaycast_partition_lag_messages{{ $job }}) or vector(0))
        threshold: {{ $scaling.lagPerWorker | int | quote }}
{{- end }}

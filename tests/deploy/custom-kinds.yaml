# The fields of other projects' kinds that the chart uses, and no others. This is not their CRDs' text.
# A type is a name, a list of one type, or a mapping of fields; "*" stands for any field.
monitoring.coreos.com/v1/ServiceMonitor:
  selector: {matchLabels: {"*": string}}
  endpoints:
    - port: string
      path: string
      interval: string
      authorization: {credentials: {name: string, key: string}}
      relabelings: [{action: string, targetLabel: string, replacement: string, sourceLabels: [string]}]

monitoring.coreos.com/v1/PrometheusRule:
  groups:
    - name: string
      rules:
        - alert: string
          expr: string
          for: string
          keep_firing_for: string
          labels: {"*": string}
          annotations: {"*": string}

keda.sh/v1alpha1/ScaledObject:
  scaleTargetRef: {name: string}
  minReplicaCount: integer
  maxReplicaCount: integer
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: {stabilizationWindowSeconds: integer}
        scaleDown: {stabilizationWindowSeconds: integer}
  triggers: [{type: string, metadata: {"*": string}}]

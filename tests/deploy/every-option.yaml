image: {repository: example/quaycast, tag: "1.10", pullPolicy: Always, pullSecrets: [pull]}
replicas: 3
kafka:
  brokers: kafka-0:9093,kafka-1:9093
  tls:
    enabled: true
    caSecret: {name: kafka-ca}
    clientSecret: {name: kafka-client}
  sasl:
    mechanism: OAUTHBEARER
    oauth: {tokenUrl: "https://login.example/token", scope: kafka, caSecret: {name: login-ca}}
    username: quaycast
    passwordSecret: {name: kafka-user}
redis:
  url: rediss://primary/0
  passwordSecret: {name: redis}
  caSecret: {name: redis}
  sentinels: sentinel-0:26379,sentinel-1:26379
  cluster: true
schemaRegistry:
  url: https://schemas:8081
  authSecret: {name: schemas}
  caSecret: {name: schemas}
tokenSecret: {name: api}
anonymousAccess: false
serviceAccount: {create: true, name: workers, annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/quaycast"}}
minReadySeconds: 5
export: {enabled: true, claimName: exports, schedule: "@hourly", keep: 2}
settings:
  partitions: 12
  max_series: 2000000
  defaults: {timezone: Europe/Amsterdam, training: false}
  sites:
    'Süd "1".<a>':
      shifts: [{name: day, start: "06:00", hours: 12}]
      volumes: {warn_probability: 0.25}
  inputs:
    - {topic: scans, kind: volumes, format: registry, fields: {id: scan.id}, constants: {volume: 1}}
strategy: {type: Recreate}
service: {type: NodePort, port: 80}
disruptionBudget: {maxUnavailable: 50%}
serviceMonitor: {enabled: true, labels: {release: monitoring}, interval: 1m}
prometheusRule:
  enabled: true
  labels: {release: monitoring}
  runbookUrl: https://wiki.example/quaycast
  disabled: [QuaycastSeriesDropped]
dashboards: {annotations: {grafana_folder: quaycast}}
autoscaling: {enabled: true, prometheusUrl: "http://prometheus:9090", maxReplicas: 12, lagPerWorker: 2000000}
podLabels: {team: planning}
podAnnotations: {note: "1"}
priorityClassName: high
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]
extraEnv: [{name: QUAYCAST_LOG_LEVEL, value: debug}]

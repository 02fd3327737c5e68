# A value whose name ends in `Secret` names a Secret that already exists in the release's namespace.

image:
  # No image is published: build deploy/Dockerfile and push it to a registry of yours.
  repository: quaycast
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Workers beyond the number of partitions (6, unless `settings.partitions` is set) own no site.
replicas: 2

kafka:
  brokers: kafka:9092
  tls:
    # Either Secret implies it.
    enabled: false
    # Authorities to trust, instead of the system's.
    caSecret: {name: "", key: ca.crt}
    # For mutual TLS.
    clientSecret: {name: "", certKey: tls.crt, keyKey: tls.key}
  sasl:
    # PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER. The last takes either `oauth.tokenUrl` or `awsRegion`.
    mechanism: ""
    # With `oauth`, these are the client's id and secret.
    username: ""
    passwordSecret: {name: "", key: password}
    # OIDC client credentials.
    oauth:
      tokenUrl: ""
      scope: ""
      # Authorities to trust for the token's URL.
      caSecret: {name: "", key: ca.crt}
    # Amazon MSK's IAM access control. The role is that of `serviceAccount`.
    awsRegion: ""

redis:
  # Without a password. With sentinels, its host names the service.
  url: redis://redis:6379/0
  passwordSecret: {name: "", key: password}
  # For a rediss:// URL: authorities to trust, besides the system's.
  caSecret: {name: "", key: ca.crt}
  # host:port, with commas between.
  sentinels: ""
  cluster: false

schemaRegistry:
  url: ""
  # Holds USER:PASSWORD.
  authSecret: {name: "", key: auth}
  caSecret: {name: "", key: ca.crt}

# The bearer token of the API, the status page and the metrics. Unless you name a Secret, the chart generates one, and
# Helm keeps it through upgrades. `helm template` and Argo CD cannot read it back, and would replace it and restart the
# workers at each rendering, so name your own there.
tokenSecret: {name: "", key: token}
# No token at all: whatever reaches the pods can read the forecasts.
anonymousAccess: false

# The workers need one only for a cloud's role, and get no token for Kubernetes' API.
serviceAccount:
  create: false
  # The release's name if it is created, and otherwise the namespace's default.
  name: ""
  # For example, eks.amazonaws.com/role-arn.
  annotations: {}

# Any other setting, as in the TOML file. For example:
#   defaults: {timezone: Europe/Amsterdam}
#   sites: {north-hub: {absent: zero}}
settings: {}

# docs/deploying.md says how these were measured. The memory limit covers the trainer's process too.
# These are enough for a site of 10,000 nodes. For one of 50,000, request 3Gi and set the limit to 4Gi.
resources:
  requests: {cpu: 250m, memory: 1Gi}
  # Training takes one thread fewer than the CPU limit.
  limits: {cpu: "2", memory: 2Gi}

# An old worker goes only once a new one has stayed ready for `minReadySeconds`, so a rollout stops at a bad image.
minReadySeconds: 30
strategy:
  type: RollingUpdate
  rollingUpdate: {maxUnavailable: 0, maxSurge: 1}

# A CronJob that runs `quaycast state export`.
export:
  enabled: false
  # A PersistentVolumeClaim that already exists, for this release alone. The exports thus outlive the release.
  claimName: ""
  # In UTC.
  schedule: "17 2 * * *"
  # How many of the newest to keep.
  keep: 14
  # It holds one site in memory at a time.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

service:
  type: ClusterIP
  port: 8080

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# These two need the Prometheus Operator. `labels` are what your Prometheus selects them by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  # Where your people can read docs/runbook.md.
  runbookUrl: docs/runbook.md
  # Names of alerts to leave out.
  disabled: []

# A ConfigMap for Grafana's dashboard sidecar. One release's dashboards show all releases.
dashboards:
  enabled: true
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Scaling on lag. It needs KEDA, and a Prometheus that scrapes the workers.
autoscaling:
  enabled: false
  prometheusUrl: ""
  minReplicas: 2
  maxReplicas: 6
  # One worker for every so many waiting messages.
  lagPerWorker: 10000

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []

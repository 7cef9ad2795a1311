# What the alerts, the dashboards and the page call the Kafka cluster. The default is the release's name.
clusterName: ""
# The label that carries that name on every series. Choose another, such as kafka_cluster, where Thanos
# or a remote write sets `cluster` itself. All releases must have the same.
clusterLabel: cluster

# One is a Deployment. More are a StatefulSet, whose pods each have a new volume and learn by themselves.
# They raise each alert once, and one of them is enough.
replicaCount: 1

# partwise's config, with the keys of docs/config.md: any other is refused. A change restarts the pod,
# which keeps its history.
# It goes into a ConfigMap, so keep passwords in `secretFiles` or `secretMounts`.
config:
  # kafka:
  #   bootstrap_servers: kafka-bootstrap.kafka:9093
  #   properties:
  #     security.protocol: SASL_SSL
  #     sasl.mechanism: SCRAM-SHA-512
  #     sasl.username: partwise
  #   secret_files:
  #     sasl.password: /secrets/kafka/password
  # http:
  #   # Where people reach the page. Without it, the alerts' links go to the pod's own address.
  #   external_url: https://partwise.example.com
  log:
    format: json

image:
  # Where you have pushed the image that the Dockerfile builds.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
# Labels on every object.
commonLabels: {}

# `[demo]` runs the simulated cluster.
args: [run]
env: []
envFrom: []

# Secrets that you have, each mounted at /secrets/NAME. partwise notices when their files change.
secretMounts: []
#  - name: kafka
#    secretName: partwise-kafka-user

# Files for a Secret that the chart makes, mounted at /secrets/chart.
secretFiles: {}
#  client.properties: |
#    security.protocol=SASL_SSL

extraVolumes: []
extraVolumeMounts: []

# The history: peaks for the forecast, and what each group's messages cost.
persistence:
  # Without it, each new pod starts to learn again.
  enabled: true
  # Only for one replica.
  existingClaim: ""
  # The default is the cluster's. "-" asks for a volume without a class.
  storageClass: ""
  accessModes: [ReadWriteOnce]
  size: 1Gi
  # This one leaves the history behind when the release is uninstalled.
  annotations:
    helm.sh/resource-policy: keep

serviceAccount:
  create: true
  # The default is the release's full name.
  name: ""
  # For MSK: {eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/partwise}
  annotations: {}
  # partwise does not use Kubernetes's API. EKS mounts the token for IAM whatever this says.
  automountServiceAccountToken: false

service:
  type: ClusterIP
  port: 10308
  labels: {}
  annotations: {}

# For the Prometheus Operator. With kube-prometheus-stack, give this and `prometheusRule` the label
# that its Prometheus selects: `additionalLabels: {release: NAME-OF-THAT-RELEASE}`.
serviceMonitor:
  enabled: false
  namespace: ""
  additionalLabels: {}
  interval: 30s
  scrapeTimeout: 10s
  # These follow the chart's own, which set `job` and the `clusterLabel`.
  relabelings: []
  metricRelabelings: []
  # For `config.http.tls` and `config.http.basic_auth`, as a ServiceMonitor's endpoint has them.
  tlsConfig: {}
  basicAuth: {}

prometheusRule:
  enabled: false
  namespace: ""
  additionalLabels: {}
  # The rules cover every partwise that a Prometheus scrapes. Switch this off in all releases but one;
  # the others then add only the alert for their own pod.
  shared: true
  # Where your team reads docs/runbook.md.
  runbookUrl: docs/runbook.md
  # What your Alertmanager calls the two severities, such as critical and warning.
  severities:
    page: page
    ticket: ticket
  # Labels on every alert.
  additionalRuleLabels: {}
  # Names of alerts to leave out.
  disabled: []

# ConfigMaps for Grafana's sidecar. They too cover every cluster, so one release is enough.
dashboards:
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

# Memory grows with the partitions and groups. On a large cluster, watch process_resident_memory_bytes and raise the limit.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}

# The chart adds the request: /healthz and /readyz.
livenessProbe: {periodSeconds: 30, timeoutSeconds: 5}
readinessProbe: {periodSeconds: 10, timeoutSeconds: 5}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# By default, several replicas prefer different nodes.
affinity: {}

# Further objects, such as an Ingress or a NetworkPolicy. They may use templates.
extraManifests: []

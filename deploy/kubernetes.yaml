# partwise for one cluster with SCRAM over TLS. Set the image and the brokers, then:
#
#   kubectl create secret generic partwise-kafka --from-file=password --from-file=ca.crt
#   kubectl apply -f deploy/kubernetes.yaml
#
# A changed Secret takes effect by itself; a changed ConfigMap at `kubectl rollout restart`.
# Scrape partwise-0.partwise:10308 as the job `partwise`, with a `cluster` label.
apiVersion: v1
kind: ConfigMap
metadata:
  name: partwise
data:
  partwise.toml: |
    [kafka]
    bootstrap_servers = "kafka-bootstrap.kafka:9093"

    [kafka.properties]
    "security.protocol" = "SASL_SSL"
    "sasl.mechanism" = "SCRAM-SHA-512"
    "sasl.username" = "partwise"
    "ssl.ca.location" = "/run/secrets/kafka/ca.crt"

    [kafka.secret_files]
    "sasl.password" = "/run/secrets/kafka/password"

    [log]
    format = "json"
---
apiVersion: v1
kind: Service
metadata:
  name: partwise
  labels: {app.kubernetes.io/name: partwise}
spec:
  clusterIP: None
  # While Kafka is away partwise is not ready, and that is when its metrics are wanted most.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: partwise}
  ports:
    - {name: http, port: 10308, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: partwise
spec:
  serviceName: partwise
  # One process for a cluster: a second would only repeat the first.
  replicas: 1
  # Lets a rollout replace a pod that never got ready, as after a wrong address.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: partwise}
  template:
    metadata:
      labels: {app.kubernetes.io/name: partwise}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: partwise
          image: registry.example.com/partwise:0.1.0
          args: [run]
          env:
            - {name: PARTWISE_CONFIG, value: /etc/partwise/partwise.toml}
          ports:
            - {name: http, containerPort: 10308}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/partwise, readOnly: true}
            - {name: kafka, mountPath: /run/secrets/kafka, readOnly: true}
            - {name: state, mountPath: /var/lib/partwise}
      volumes:
        - name: config
          configMap: {name: partwise}
        - name: kafka
          secret: {secretName: partwise-kafka, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}

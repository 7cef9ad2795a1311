replicaCount: 2
clusterLabel: kafka_cluster
image: {repository: registry.example.com/partwise}
config:
  kafka: {bootstrap_servers: "127.0.0.1:9"}
  http: {external_url: "https://partwise.example.com"}
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}

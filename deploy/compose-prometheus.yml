# The Prometheus of compose.yaml. config/prometheus.yml is the one to copy from.
global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: partwise
    static_configs:
      - targets: ["partwise:10308"]
        labels: {cluster: main}

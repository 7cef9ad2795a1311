# A whole Prometheus config. To extend one that you have, take `rule_files` and `scrape_configs`.
global:
  evaluation_interval: 30s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # PartwiseDown looks for this job name.
  - job_name: partwise
    scrape_interval: 30s
    static_configs:
      # One entry for each partwise. The dashboards and the alerts name a cluster by this label.
      - targets: ["127.0.0.1:10308"]
        labels: {cluster: main}
    # With [http.tls] and [http.basic_auth]:
    # scheme: https
    # tls_config: {ca_file: /etc/prometheus/partwise-ca.pem}
    # basic_auth: {username: prometheus, password_file: /etc/prometheus/partwise-password}

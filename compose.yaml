# partwise, Prometheus with the alerts, and Grafana with the dashboards, on http://localhost:3000.
#
#   docker compose up                                                     a simulated cluster
#   KAFKA_BOOTSTRAP_SERVERS=kafka.example.com:9092 docker compose up      your own
name: partwise

services:
  partwise:
    build: .
    image: partwise
    # `demo` unless there are brokers to watch.
    command: ${KAFKA_BOOTSTRAP_SERVERS:+run --bootstrap-servers }${KAFKA_BOOTSTRAP_SERVERS:-demo}
    ports: ["127.0.0.1:10308:10308"]
    volumes: ["partwise:/var/lib/partwise"]
    extra_hosts: ["host.docker.internal:host-gateway"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/compose-prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./config/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/partwise/fleet.json
    volumes:
      - ./dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards:/etc/grafana/dashboards/partwise:ro
    restart: unless-stopped

volumes:
  partwise:
  prometheus:

# Leave this file out if Grafana has your Prometheus already: the dashboards let you pick it.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: partwise-prometheus
    type: prometheus
    access: proxy
    # Grafana fills this in from its environment.
    url: $PROMETHEUS_URL
    isDefault: true
    jsonData:
      timeInterval: 30s

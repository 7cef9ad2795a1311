apiVersion: 1
providers:
  - name: partwise
    folder: partwise
    type: file
    options:
      path: /etc/grafana/dashboards/partwise

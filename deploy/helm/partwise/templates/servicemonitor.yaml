{{- $monitor := .Values.serviceMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "partwise.metadata" (dict "root" . "namespace" $monitor.namespace "labels" $monitor.additionalLabels) }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels:
      {{- include "partwise.selector" . | nindent 6 }}
  endpoints:
    - port: http
      scheme: {{ include "partwise.scheme" . }}
      {{- range $key := list "interval" "scrapeTimeout" "tlsConfig" "basicAuth" "metricRelabelings" }}
      {{- with get $monitor $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      # The alerts and the dashboards go by these two labels.
      relabelings:
        - {action: replace, targetLabel: job, replacement: partwise}
        - {action: replace, targetLabel: {{ .Values.clusterLabel | quote }}, replacement: {{ include "partwise.cluster" . | quote }}}
        {{- with $monitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}

{{- $config := .Values.config }}
{{- if or (dig "http" "listen" "" $config) (dig "state" "dir" "" $config) }}
{{- fail "the chart sets config.http.listen and config.state.dir: use service.port and persistence" }}
{{- end }}
{{- $elsewhere := or (dig "kafka" "properties_file" "" $config) .Values.env .Values.envFrom (ne (join " " .Values.args) "run") }}
{{- if not (or $elsewhere (dig "kafka" "properties" "bootstrap.servers" "" $config)) }}
{{- $_ := required "set config.kafka.bootstrap_servers" (dig "kafka" "bootstrap_servers" "" $config) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "partwise.metadata" (dict "root" .) }}
data:
  partwise.yaml: |
    {{- include "partwise.config" . | nindent 4 }}

{{- $settings := .Values.dashboards }}
{{- if $settings.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $name := printf "%s-dashboard-%s" (include "partwise.fullname" $) (base $path | trimSuffix ".json") }}
---
apiVersion: v1
kind: ConfigMap
{{ include "partwise.metadata" (dict "root" $ "name" $name "namespace" $settings.namespace "labels" $settings.labels "annotations" $settings.annotations) }}
data:
  partwise-{{ base $path }}: |
    {{- include "partwise.withClusterLabel" (list $ ($.Files.Get $path)) | trim | nindent 4 }}
{{- end }}
{{- end }}

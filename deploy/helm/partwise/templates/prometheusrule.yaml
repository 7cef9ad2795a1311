{{- $settings := .Values.prometheusRule }}
{{- if $settings.enabled }}
{{- $shipped := (include "partwise.withClusterLabel" (list . (.Files.Get "files/alerts.yml")) | fromYaml).groups }}

{{- $names := list }}
{{- range $shipped }}{{ range .rules }}{{ $names = append $names (.alert | default "") }}{{ end }}{{ end }}
{{- range $settings.disabled }}
{{- if not (has . $names) }}{{ fail (printf "prometheusRule.disabled: there is no alert %s" .) }}{{ end }}
{{- end }}

{{- /* A pod that is not running has no target. The shared rule sees that only once no cluster has one. */}}
{{- $cluster := include "partwise.cluster" . }}
{{- $label := .Values.clusterLabel }}
{{- $missing := dict
  "alert" "PartwiseDown"
  "expr" (printf "absent(up{job=\"partwise\", %s=%q}) and on () count(up{job=\"partwise\"})" $label $cluster)
  "for" "5m"
  "labels" (dict "severity" "page" $label $cluster)
  "annotations" (dict
    "summary" (printf "Prometheus finds no partwise for {{ $labels.%s }}" $label)
    "description" "No new alert on lag, stalls or retention can fire until its pod is back."
    "runbook_url" "docs/runbook.md#partwisedown") }}
{{- $groups := append ($settings.shared | ternary $shipped list) (dict "name" "partwise-pod" "rules" (list $missing)) }}

{{- range $group := $groups }}
{{- $kept := list }}
{{- range $rule := $group.rules }}
{{- if $rule.alert }}
{{- $severity := get $settings.severities $rule.labels.severity | default $rule.labels.severity }}
{{- $_ := set $rule "labels" (merge (dict "severity" $severity) $rule.labels $settings.additionalRuleLabels) }}
{{- $_ := set $rule.annotations "runbook_url" (replace "docs/runbook.md" $settings.runbookUrl $rule.annotations.runbook_url) }}
{{- end }}
{{- if not (has $rule.alert $settings.disabled) }}{{ $kept = append $kept $rule }}{{ end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "partwise.metadata" (dict "root" . "namespace" $settings.namespace "labels" $settings.additionalLabels) }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}

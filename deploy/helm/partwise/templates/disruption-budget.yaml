{{- if gt (int .Values.replicaCount) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "partwise.metadata" (dict "root" .) }}
spec:
  maxUnavailable: 1
  # No pod is ready while Kafka is away, and that must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "partwise.selector" . | nindent 6 }}
{{- end }}

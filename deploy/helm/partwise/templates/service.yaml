apiVersion: v1
kind: Service
{{ include "partwise.metadata" (dict "root" . "labels" .Values.service.labels "annotations" .Values.service.annotations) }}
spec:
  type: {{ .Values.service.type }}
  # While Kafka is away partwise is not ready, and that is when its page and metrics are wanted most.
  publishNotReadyAddresses: true
  {{- if gt (int .Values.replicaCount) 1 }}
  # Each replica has a history of its own, so a reader should stay with one.
  sessionAffinity: ClientIP
  {{- end }}
  selector:
    {{- include "partwise.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http

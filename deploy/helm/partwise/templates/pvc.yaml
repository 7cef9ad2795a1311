{{- $volume := .Values.persistence }}
{{- if and $volume.enabled (not $volume.existingClaim) (eq (include "partwise.kind" .) "Deployment") }}
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "partwise.metadata" (dict "root" . "annotations" $volume.annotations) }}
spec:
  {{- include "partwise.claim" $volume | nindent 2 }}
{{- end }}

{{- $name := include "partwise.fullname" . }}
{{- $scheme := include "partwise.scheme" . | upper }}
{{- $secrets := .Values.secretMounts }}
{{- if .Values.secretFiles }}
{{- $secrets = append $secrets (dict "name" "chart" "secretName" (printf "%s-files" $name)) }}
{{- end }}
{{- /* A change of these makes a new pod. EKS gives a pod its IAM role only as it starts. */}}
{{- $checksum := list (include "partwise.config" .) .Values.serviceAccount.annotations | toJson | sha256sum }}
{{- $kind := include "partwise.kind" . }}
{{- $volume := .Values.persistence }}
{{- if and (eq $kind "StatefulSet") $volume.existingClaim }}
{{- fail "persistence.existingClaim is for one replica: each of several needs a volume of its own" }}
{{- end }}
apiVersion: apps/v1
kind: {{ $kind }}
{{ include "partwise.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- if eq $kind "Deployment" }}
  # One process owns the history, so the old pod goes before the new one comes.
  strategy:
    type: Recreate
  {{- else }}
  serviceName: {{ $name | quote }}
  # No pod is ready while Kafka is away, and the second must not wait for the first.
  podManagementPolicy: Parallel
  {{- if $volume.enabled }}
  volumeClaimTemplates:
    - metadata:
        name: state
        annotations: {{ toJson ($volume.annotations | default dict) }}
      spec:
        {{- include "partwise.claim" $volume | nindent 8 }}
  {{- end }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "partwise.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "partwise.labels" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" $checksum) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "partwise.serviceAccount" . | quote }}
      automountServiceAccountToken: {{ .Values.serviceAccount.automountServiceAccountToken }}
      # The variables for a Service called partwise-... would look like settings.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if and (eq $kind "StatefulSet") (not .Values.affinity) }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "partwise.selector" . | nindent 20 }}
      {{- end }}
      containers:
        - name: partwise
          image: {{ include "partwise.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ toJson .Values.args }}
          env:
            - {name: PARTWISE_CONFIG, value: /etc/partwise/partwise.yaml}
            - {name: PARTWISE_HTTP__LISTEN, value: "0.0.0.0:10308"}
            - {name: PARTWISE_STATE__DIR, value: /var/lib/partwise}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 10308}
          {{- range $probe, $path := dict "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
          {{ $probe }}:
            {{- $request := dict "httpGet" (dict "path" $path "port" "http" "scheme" $scheme) }}
            {{- mergeOverwrite $request (get $.Values $probe | default dict) | toYaml | nindent 12 }}
          {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.containerSecurityContext | nindent 12 }}
          # A config that is refused then shows in `kubectl describe pod`.
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/partwise, readOnly: true}
            - {name: state, mountPath: /var/lib/partwise}
            {{- range $secrets }}
            - {name: "secret-{{ .name }}", mountPath: "/secrets/{{ .name }}", readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name | quote }}}
        {{- if not $volume.enabled }}
        - name: state
          emptyDir: {}
        {{- else if eq $kind "Deployment" }}
        - name: state
          persistentVolumeClaim: {claimName: {{ $volume.existingClaim | default $name | quote }}}
        {{- end }}
        {{- range $secrets }}
        - name: secret-{{ .name }}
          secret:
            secretName: {{ .secretName | quote }}
            # 0440: for the pod's fsGroup.
            defaultMode: 288
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}

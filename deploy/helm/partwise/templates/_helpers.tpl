{{- define "partwise.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "partwise.fullname" -}}
{{- $name := include "partwise.name" . -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{ .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "partwise.cluster" -}}
{{ .Values.clusterName | default .Release.Name }}
{{- end }}

{{/* Takes a list: the root, and a text in which the word `cluster` is always the label. */}}
{{- define "partwise.withClusterLabel" -}}
{{ regexReplaceAllLiteral `\bcluster\b` (last .) (first .).Values.clusterLabel }}
{{- end }}

{{/* The config file. Unless it names the cluster itself, the page calls it what the alerts do. */}}
{{- define "partwise.config" -}}
{{ merge (deepCopy .Values.config) (dict "cluster" (dict "name" (include "partwise.cluster" .))) | toYaml }}
{{- end }}

{{- define "partwise.kind" -}}
{{ gt (int .Values.replicaCount) 1 | ternary "StatefulSet" "Deployment" }}
{{- end }}

{{- define "partwise.claim" -}}
accessModes: {{ toJson .accessModes }}
{{- with .storageClass }}
storageClassName: {{ eq . "-" | ternary "" . | quote }}
{{- end }}
resources:
  requests:
    storage: {{ .size | quote }}
{{- end }}

{{- define "partwise.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "partwise.fullname" .) "default") }}
{{- end }}

{{- define "partwise.image" -}}
{{- $image := .Values.image -}}
{{- $repository := required "set image.repository to where you have pushed partwise's image" $image.repository -}}
{{ $repository }}{{ with $image.digest }}@{{ . }}{{ else }}:{{ $image.tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}

{{- define "partwise.scheme" -}}
{{ if dig "http" "tls" false .Values.config }}https{{ else }}http{{ end }}
{{- end }}

{{- define "partwise.selector" -}}
app.kubernetes.io/name: {{ include "partwise.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes a list: the root, and further labels. Those of the selector can't be overridden. */}}
{{- define "partwise.labels" -}}
{{- $root := first . -}}
{{- $usual := dict
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") -}}
{{- $all := merge (include "partwise.selector" $root | fromYaml) (last .) $root.Values.commonLabels $usual -}}
{{- range $key, $value := $all }}{{ $_ := set $all $key (toString $value) }}{{ end -}}
{{ toYaml $all }}
{{- end }}

{{/* Takes the root as `root`, and optionally `name`, `namespace`, `labels` and `annotations`. */}}
{{- define "partwise.metadata" -}}
metadata:
  name: {{ .name | default (include "partwise.fullname" .root) | quote }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  labels:
    {{- include "partwise.labels" (list .root (.labels | default dict)) | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "tidegate.name" -}}
{{- $name := ternary .Release.Name (printf "%s-tidegate" .Release.Name) (contains "tidegate" .Release.Name) -}}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,39}$" $name) -}}
{{- fail (printf "the release's name gives %q, which must start with a letter and have up to 40 letters, digits and dashes" $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/* Takes the root and a component. */}}
{{- define "tidegate.selector" -}}
app.kubernetes.io/name: tidegate
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "tidegate.labels" -}}
{{ include "tidegate.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{/* For an object that is named after its component. */}}
{{- define "tidegate.metadata" -}}
name: {{ include "tidegate.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "tidegate.labels" . | nindent 2 }}
{{- end -}}

{{- define "tidegate.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{- define "tidegate.natsURL" -}}
{{- $scheme := ternary "tls" "nats" .Values.nats.tls.enabled -}}
{{ .Values.nats.externalURL | default (printf "%s://%s-nats.%s.svc:4222" $scheme (include "tidegate.name" .) .Release.Namespace) }}
{{- end -}}

{{/* Takes the root and a user. Empty if that user has no credentials. */}}
{{- define "tidegate.natsSecret" -}}
{{- $root := first . -}}
{{- $generated := printf "%s-nats-%s" (include "tidegate.name" $root) (last .) -}}
{{ get $root.Values.nats.existingSecrets (last .) | default (ternary "" $generated (not (empty $root.Values.nats.externalURL))) }}
{{- end -}}

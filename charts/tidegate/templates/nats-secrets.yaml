{{- /* All in one file, because a random value is the same only within one. */ -}}
{{- if not .Values.nats.externalURL }}
{{- $name := printf "%s-nats" (include "tidegate.name" .) }}
{{- $labels := include "tidegate.labels" (list . "nats") }}
{{- $tls := .Values.nats.tls }}
{{- $ca := ternary (b64enc $tls.ca) "" $tls.enabled }}
{{- if and $tls.enabled (not $tls.existingSecret) }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (printf "%s-tls" $name)).data }}
{{- if not $data }}
{{- $hosts := list (printf "%s.%s.svc" $name .Release.Namespace) (printf "*.%s-peers.%s.svc" $name .Release.Namespace) "localhost" }}
{{- $authority := genCA (printf "%s-ca" $name) 3650 }}
{{- $certificate := genSignedCert $name (list "127.0.0.1") $hosts 3650 $authority }}
{{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key) }}
{{- end }}
{{- $ca = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}-tls
  namespace: {{ quote .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
{{- range $user := include "tidegate.logins" . | fromJsonArray }}
{{- if not (get $.Values.nats.existingSecrets $user) }}
{{- $secret := include "tidegate.natsSecret" (list $ $user) }}
{{- /* NATS reads the node agents' password in its namespace, and they read it in theirs. */}}
{{- $namespaces := ternary (list $.Values.gateway.namespace $.Release.Namespace) (list $.Release.Namespace) (eq $user "node") }}
{{- $password := randAlphaNum 40 | b64enc }}
{{- range $namespaces }}
{{- $password = dig "data" "password" $password (lookup "v1" "Secret" . $secret) }}
{{- end }}
{{- range $namespaces }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  namespace: {{ quote . }}
  labels: {{- $labels | nindent 4 }}
  {{- if ne . $.Release.Namespace }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
data:
  user: {{ b64enc $user | quote }}
  password: {{ quote $password }}
  {{- with $ca }}
  ca.crt: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- /* What the schema cannot say. */ -}}
{{- $nats := .Values.nats -}}
{{- $known := append (include "tidegate.users" . | fromJson | keys | sortAlpha) "route" -}}
{{- range $user, $_ := $nats.existingSecrets -}}
  {{- if not (has $user $known) -}}
    {{- fail (printf "nats.existingSecrets.%s: there is no such user; name one of %s" $user (join ", " $known)) -}}
  {{- end -}}
{{- end -}}
{{- if and $nats.externalURL $nats.tls.enabled -}}
  {{- fail "nats.tls.enabled is for the chart's own NATS; with nats.externalURL, put ca.crt in nats.existingSecrets" -}}
{{- end -}}
{{- if and $nats.tls.existingSecret (not $nats.tls.enabled) -}}
  {{- fail "nats.tls.existingSecret has no effect without nats.tls.enabled" -}}
{{- end -}}
{{- if eq .Values.gateway.namespace .Release.Namespace -}}
  {{- fail "gateway.namespace must not be the release's: node agents can read every Secret in theirs" -}}
{{- end -}}
{{- range $component, $role := include "tidegate.roles" . | fromJson -}}
  {{- $scaling := $role.autoscaling | default dict -}}
  {{- if and $scaling.enabled (gt (int $scaling.minReplicas) (int $scaling.maxReplicas)) -}}
    {{- fail (printf "%s.autoscaling.minReplicas is above maxReplicas" (regexReplaceAll "^worker-" $component "extraWorkers.")) -}}
  {{- end -}}
{{- end -}}

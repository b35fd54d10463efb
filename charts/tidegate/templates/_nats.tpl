{{- define "tidegate.passwordVariable" -}}
PASSWORD_{{ . | upper | replace "-" "_" }}
{{- end -}}

{{/* Takes the root, a user and its entry in tidegate.users. */}}
{{- define "tidegate.permissions" -}}
{{- $root := first . -}}
{{- $entry := last . -}}
{{- $result := dict -}}
{{- range $action, $rule := get ($root.Files.Get "generated/nats-permissions.yaml" | fromYaml) $entry.holder -}}
  {{- $subjects := list -}}
  {{- range $subject := $rule.allow -}}
    {{- range $worker := ternary $entry.workers (list "") (contains "{worker}" $subject) -}}
      {{- $named := $subject | replace "USER" (index $ 1) | replace "{worker}" $worker -}}
      {{- $subjects = $named | replace "{prefix}" $root.Values.prefix | replace "{PREFIX}" (upper $root.Values.prefix) | append $subjects -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $result $action (dict "allow" $subjects) -}}
{{- end -}}
{{- toRawJson $result -}}
{{- end -}}

{{- define "tidegate.natsConfig" -}}
{{- $tls := `cert_file: "/etc/nats-tls/tls.crt", key_file: "/etc/nats-tls/tls.key", ca_file: "/etc/nats-tls/ca.crt"` -}}
listen: "0.0.0.0:4222"
http: "0.0.0.0:8222"
jetstream {
  store_dir: "/var/lib/nats"
  max_memory_store: 256MB
  # A tenth of the volume is left for what NATS does not count.
  max_file_store: {{ div (mul (trimSuffix "Gi" .Values.nats.storage.size | int) 1024 9) 10 }}MB
}
{{- if .Values.nats.tls.enabled }}
tls { {{ $tls }} }
{{- end }}
{{- if gt (int .Values.nats.replicas) 1 }}
cluster {
  name: "tidegate"
  listen: "0.0.0.0:6222"
  no_advertise: true
  authorization { user: "route", password: $QUOTED_PASSWORD_ROUTE }
  routes: $ROUTES
  {{- if .Values.nats.tls.enabled }}
  tls { {{ $tls }} }
  {{- end }}
}
{{- end }}
authorization {
  users: [
  {{- range $user, $entry := include "tidegate.users" . | fromJson }}
    {
      user: {{ quote $user }}
      password: $QUOTED_{{ include "tidegate.passwordVariable" $user }}
      permissions: {{ include "tidegate.permissions" (list $ $user $entry) }}
    }
  {{- end }}
  ]
}
{{- end -}}

{{/* Every Deployment by its component, which is also its NATS user: its values, and what it may do. */}}
{{- define "tidegate.roles" -}}
{{- $builtIn := .Files.Get "generated/built-in.yaml" | fromYaml -}}
{{- $watches := $builtIn.worker.watches -}}
{{- $taken := append $builtIn.worker.names "node" -}}
{{- $own := dict "router" (merge (dict "command" "router") .Values.router) -}}
{{- $_ := set $own "worker" (merge (dict "command" "worker") .Values.worker $builtIn.worker) -}}
{{- range $name, $extra := .Values.extraWorkers -}}
  {{- range $extra.names -}}
    {{- if has . $taken -}}
      {{- fail (printf "extraWorkers.%s.names: another worker is already named %s" $name .) -}}
    {{- end -}}
    {{- $taken = append $taken . -}}
  {{- end -}}
  {{- $watches = concat $watches ($extra.watches | default list) -}}
  {{- $_ := set $own (printf "worker-%s" $name) (merge (dict "command" "worker") $extra) -}}
{{- end -}}
{{- $watches = ternary $builtIn.allKinds (uniq $watches) .Values.watcher.allKinds -}}
{{- $_ := set $own "watcher" (merge (dict "command" "watcher" "rules" $watches) .Values.watcher) -}}
{{- $roles := dict -}}
{{- range $component, $values := $own -}}
  {{- /* Key by key, since `merge` would take false and 0 for unset. */ -}}
  {{- $role := deepCopy $.Values.defaults -}}
  {{- range $key, $value := $values }}{{ $_ := set $role $key $value }}{{ end -}}
  {{- $_ := set $roles $component $role -}}
{{- end -}}
{{- toJson $roles -}}
{{- end -}}

{{/* NATS's users, each with the kind of permissions that it holds and the workers that it runs. */}}
{{- define "tidegate.users" -}}
{{- $users := dict "node" (dict "holder" "node" "workers" (list "node")) "person" (dict "holder" "person") -}}
{{- range $component, $role := include "tidegate.roles" . | fromJson -}}
  {{- $_ := set $users $component (dict "holder" $role.command "workers" $role.names) -}}
{{- end -}}
{{- toJson $users -}}
{{- end -}}

{{/* The users with a password: those, and the one by which servers join each other. */}}
{{- define "tidegate.logins" -}}
{{- $logins := include "tidegate.users" . | fromJson | keys | sortAlpha -}}
{{- ternary (append $logins "route") $logins (gt (int .Values.nats.replicas) 1) | toJson -}}
{{- end -}}

{{/* Takes the root, a component and its values. */}}
{{- define "tidegate.placement" -}}
{{- $values := last . -}}
securityContext: {{ toJson $values.podSecurityContext }}
enableServiceLinks: false
{{- with (first .).Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
topologySpreadConstraints:
{{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "tidegate.selector" (initial $) | nindent 8 }}
{{- end }}
{{- end -}}

{{- define "tidegate.confinement" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end -}}

{{/* Takes the root and a component. */}}
{{- define "tidegate.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tidegate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # No role is ready while NATS is away, and that must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tidegate.selector" . | nindent 6 }}
{{- end -}}

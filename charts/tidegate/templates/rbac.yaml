{{- range $component, $role := include "tidegate.roles" . | fromJson }}
{{- $id := list $ $component }}
{{- $name := printf "%s-%s" (include "tidegate.name" $) $component }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tidegate.metadata" $id | nindent 2 }}
  {{- with $role.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- with $role.rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "tidegate.labels" $id | nindent 4 }}
rules: {{- toYaml . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "tidegate.labels" $id | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}

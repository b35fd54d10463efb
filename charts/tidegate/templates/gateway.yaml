{{- /* Traffic outlives the control plane, so `helm uninstall` keeps all that node agents need. */ -}}
{{- $id := list . "node" }}
{{- $node := (.Files.Get "generated/built-in.yaml" | fromYaml).node }}
{{- $found := lookup "v1" "Namespace" "" .Values.gateway.namespace }}
{{- /* Helm would refuse a namespace that someone else made. */}}
{{- if or (not $found) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) .Release.Name) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .Values.gateway.namespace }}
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
---
# The operator binds it, inside the gateway namespace only.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $node.role }}
  labels: {{- include "tidegate.labels" $id | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
rules: {{- toYaml $node.rules | nindent 2 }}
{{- if .Values.gateway.create }}
{{- $implied := dict "namespace" (dict "name" .Values.gateway.namespace) }}
{{- with .Values.imagePullSecrets }}
{{- $_ := set $implied "nodeAgent" (dict "imagePullSecrets" .) }}
{{- end }}
---
apiVersion: tidegate.dev/v1alpha1
kind: GatewayAPI
metadata:
  name: default
  labels: {{- include "tidegate.labels" $id | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec: {{- merge (deepCopy .Values.gateway.spec) $implied | toYaml | nindent 2 }}
{{- end }}

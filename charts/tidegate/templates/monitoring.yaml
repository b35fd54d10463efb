{{- $id := list . "monitoring" }}
{{- $metadata := merge (include "tidegate.metadata" $id | fromYaml) (dict "labels" .Values.monitoring.labels) }}
{{- if .Values.monitoring.podMonitor }}
{{- $node := (.Files.Get "generated/built-in.yaml" | fromYaml).node }}
{{- $release := omit (include "tidegate.selector" $id | fromYaml) "app.kubernetes.io/component" }}
{{- range $suffix, $pods := dict "roles" (list .Release.Namespace $release) "nodes" (list .Values.gateway.namespace $node.labels) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ merge (dict "name" (printf "%s-%s" (include "tidegate.name" $) $suffix)) $metadata | toJson }}
spec:
  namespaceSelector: {matchNames: [{{ first $pods | quote }}]}
  selector: {matchLabels: {{ last $pods | toJson }}}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (dict "labels" (dict "grafana_dashboard" "1")) $metadata | toJson }}
data:
  tidegate.json: {{ .Files.Get "generated/dashboard.json" | quote }}
{{- end }}

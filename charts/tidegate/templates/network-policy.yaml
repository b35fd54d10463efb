{{- if .Values.networkPolicy.enabled }}
{{- $release := omit (include "tidegate.selector" (list . "nats") | fromYaml) "app.kubernetes.io/component" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "tidegate.metadata" (list . "roles") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $release }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [nats]}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
{{- if not .Values.nats.externalURL }}
{{- $id := list . "nats" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "tidegate.metadata" $id | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tidegate.selector" $id | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 4222, protocol: TCP}]
      {{- with .Values.networkPolicy.nodeCIDRs }}
      from:
        - podSelector: {matchLabels: {{ toJson $release }}}
        {{- range . }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
      {{- end }}
    - ports: [{port: 6222, protocol: TCP}]
      from:
        - podSelector:
            matchLabels: {{- include "tidegate.selector" $id | nindent 14 }}
{{- end }}
{{- end }}

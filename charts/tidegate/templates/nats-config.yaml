{{- if not .Values.nats.externalURL }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tidegate.metadata" (list . "nats") | nindent 2 }}
data:
  nats.conf: | {{- include "tidegate.natsConfig" . | nindent 4 }}
{{- end }}

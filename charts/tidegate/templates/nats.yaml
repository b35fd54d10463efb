{{- if not .Values.nats.externalURL }}
{{- $nats := .Values.nats }}
{{- $id := list . "nats" }}
{{- $name := printf "%s-nats" (include "tidegate.name" .) }}
{{- $clustered := gt (int $nats.replicas) 1 }}
apiVersion: v1
kind: Service
metadata: {{- include "tidegate.metadata" $id | nindent 2 }}
spec:
  selector: {{- include "tidegate.selector" $id | nindent 4 }}
  ports:
    - {name: client, port: 4222, appProtocol: tcp}
---
apiVersion: v1
kind: Service
metadata: {{- include "tidegate.metadata" (list . "nats-peers") | nindent 2 }}
spec:
  clusterIP: None
  # A server is ready only once it has found the others.
  publishNotReadyAddresses: true
  selector: {{- include "tidegate.selector" $id | nindent 4 }}
  ports:
    - {name: cluster, port: 6222, appProtocol: tcp}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "tidegate.metadata" $id | nindent 2 }}
spec:
  replicas: {{ int $nats.replicas }}
  serviceName: {{ $name }}-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "tidegate.selector" $id | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tidegate.selector" $id | nindent 8 }}
      annotations:
        checksum/config: {{ include "tidegate.natsConfig" . | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      {{- include "tidegate.placement" (append $id $nats) | nindent 6 }}
      containers:
        - name: nats
          image: {{ quote $nats.image }}
          args: [--config=/etc/nats-config/nats.conf, --name=$(POD_NAME)]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- range $user := include "tidegate.logins" . | fromJsonArray }}
            {{- $variable := include "tidegate.passwordVariable" $user }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: {name: {{ include "tidegate.natsSecret" (list $ $user) | quote }}, key: password}
            {{- /* NATS parses a variable's value, and would take a password such as 1k for a number. */}}
            - {name: QUOTED_{{ $variable }}, value: "'$({{ $variable }})'"}
            {{- end }}
            {{- if $clustered }}
            {{- $routes := list }}
            {{- range until (int $nats.replicas) }}
            {{- $routes = printf "nats://route:$(PASSWORD_ROUTE)@%s-%d.%s-peers.%s.svc:6222" $name . $name $.Release.Namespace | append $routes }}
            {{- end }}
            - {name: ROUTES, value: {{ toJson $routes | quote }}}
            {{- end }}
          ports:
            - {name: client, containerPort: 4222}
            - {name: cluster, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 450
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson $nats.resources }}
          securityContext: {{- include "tidegate.confinement" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/nats-config, readOnly: true}
            - {name: data, mountPath: /var/lib/nats}
            {{- if $nats.tls.enabled }}
            - {name: tls, mountPath: /etc/nats-tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- if $nats.tls.enabled }}
        - {name: tls, secret: {secretName: {{ $nats.tls.existingSecret | default (printf "%s-tls" $name) | quote }}}}
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $nats.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $nats.storage.size }}}
{{- if $clustered }}
---
{{ include "tidegate.disruptionBudget" $id }}
{{- end }}
{{- end }}

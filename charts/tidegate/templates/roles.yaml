{{- $name := include "tidegate.name" . }}
{{- range $component, $role := include "tidegate.roles" . | fromJson }}
{{- $id := list $ $component }}
{{- $secret := include "tidegate.natsSecret" $id }}
{{- $scaling := $role.autoscaling | default dict }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tidegate.metadata" $id | nindent 2 }}
spec:
  {{- if not $scaling.enabled }}
  replicas: {{ int $role.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "tidegate.selector" $id | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "tidegate.labels" $id | fromYaml) $role.podLabels | toJson }}
      {{- $checksum := ternary dict (dict "checksum/files" (toJson $role.files | sha256sum)) (empty $role.files) }}
      {{- with merge $checksum $role.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}-{{ $component }}
      automountServiceAccountToken: {{ ne $component "router" }}
      {{- include "tidegate.placement" (append $id $role) | nindent 6 }}
      containers:
        - name: {{ $role.command }}
          image: {{ $role.image | default (include "tidegate.image" $) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [tidegate]
          {{- if $role.files }}
          workingDir: /etc/tidegate/files
          {{- end }}
          args:
            - {{ $role.command }}
            - --listen=:8080
            - --log-level={{ $.Values.logLevel }}
            {{- if eq $role.command "worker" }}
            - --concurrency={{ $role.concurrency | default $.Values.worker.concurrency | int }}
            {{- else }}
            - --replicas={{ int $.Values.nats.replicas }}
            - --window={{ $.Values.history.window }}
            - --max-log-bytes={{ $.Values.history.maxBytes }}
            {{- end }}
            {{- if $role.allKinds }}
            - --all-kinds
            {{- end }}
            {{- if eq $component "worker" }}
            - --image={{ include "tidegate.image" $ }}
            - --default-pool-namespace={{ $.Values.gateway.namespace }}
            {{- with $.Values.nats.nodeURL }}
            - {{ printf "--node-nats-url=%s" . | quote }}
            {{- end }}
            {{- with include "tidegate.natsSecret" (list $ "node") }}
            - --node-credentials-secret={{ . }}
            {{- end }}
            {{- with $.Values.gateway.crds }}
            - {{ printf "--gateway-api-crds=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- range concat $role.args ($role.run | default list) }}
            - {{ quote . }}
            {{- end }}
          # In variables, so that `kubectl exec ... tidegate status` finds them too.
          env:
            - {name: NATS_URL, value: {{ include "tidegate.natsURL" $ | quote }}}
            - {name: TIDEGATE_PREFIX, value: {{ quote $.Values.prefix }}}
            {{- if $secret }}
            - {name: TIDEGATE_NATS_SECRET_DIR, value: /etc/tidegate/nats}
            {{- end }}
            {{- range $role.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson $role.resources }}
          securityContext: {{- include "tidegate.confinement" . | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $secret }}
            - {name: nats, mountPath: /etc/tidegate/nats, readOnly: true}
            {{- end }}
            {{- if $role.files }}
            - {name: files, mountPath: /etc/tidegate/files, readOnly: true}
            {{- end }}
            {{- range $role.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
        {{- if $secret }}
        - {name: nats, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
        {{- if $role.files }}
        - {name: files, configMap: {name: {{ $name }}-{{ $component }}}}
        {{- end }}
        {{- range $role.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- with $role.files }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tidegate.metadata" $id | nindent 2 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if $role.disruptionBudget }}
---
{{ include "tidegate.disruptionBudget" $id }}
{{- end }}
{{- if $scaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "tidegate.metadata" $id | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-{{ $component }}}
  minReplicas: {{ int $scaling.minReplicas }}
  maxReplicas: {{ int $scaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $scaling.targetCPUUtilization | default 80 | int }}}
{{- end }}
{{- end }}

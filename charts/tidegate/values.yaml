# No image is published: build one and name it here. The tag defaults to the chart's appVersion.
image:
  repository: tidegate
  tag: ""
  pullPolicy: IfNotPresent
# Also for the node agents, so each must exist in the gateway namespace too.
imagePullSecrets: []

# Starts every NATS subject and stream name.
prefix: tidegate
logLevel: info
history:
  window: 24h
  # For each of two streams. nats.storage.size should be eight times this.
  maxBytes: 1Gi

# What every role has, unless the role's own section says otherwise.
defaults:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # More flags, such as --resync=10m.
  args: []
  env: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  disruptionBudget: true
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}

watcher:
  # Publish every kind. The watcher may then list everything, Secrets included; their values stay out of the log.
  allKinds: false
router: {}
worker:
  concurrency: 32
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    targetCPUUtilization: 80

# Your own workers. `tidegate chart-values NAME FILE.py` prints an entry. Each gets a Deployment, an account and a
# NATS user, and takes `image`, `concurrency`, `autoscaling` and the keys of `defaults`.
extraWorkers: {}

gateway:
  # Where node agents, their NATS Secret and the default AddressPool live. `helm uninstall` leaves it.
  namespace: tidegate-gateway
  # Whether to create the GatewayAPI object, and the rest of its spec.
  create: true
  spec: {}
  # A file, directory or URL with Gateway API's CRDs, as the worker pods see it. By default, the official release.
  crds: ""

nats:
  # A NATS of your own, with JetStream. The chart then runs none.
  externalURL: ""
  # How node agents reach NATS, if not as the other roles do.
  nodeURL: ""
  # Servers, and copies of each stream: 1 or 3. Streams keep the number that they were created with.
  replicas: 1
  # Secrets that you provide, by user: watcher, router, worker, node, person, route, or worker-NAME for an extra one.
  existingSecrets: {}
  image: nats:2.12-alpine
  tls:
    enabled: false
    # Has tls.crt, tls.key and ca.crt. Without it the chart makes an authority and a certificate.
    existingSecret: ""
    # With existingSecret: the authority in PEM, for the users' Secrets that the chart makes.
    ca: ""
  storage:
    # In whole Gi. A StatefulSet keeps the size that it was created with.
    size: 10Gi
    className: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}

networkPolicy:
  enabled: true
  # Node agents use the host's network, so no selector matches them. Until you name the nodes' networks here, NATS's
  # client port admits everyone, and only the passwords guard it.
  nodeCIDRs: []
  # Who may scrape the roles, as NetworkPolicy peers. Empty admits everyone.
  metricsFrom: []

monitoring:
  # These two need the Prometheus operator's CRDs.
  podMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # On each of the three, for whatever selects them.
  labels: {}

# A control plane to try things on, with no passwords and no gateway nodes. See docs/install.md.
name: tidegate

x-role: &role
  build: .
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  environment:
    NATS_URL: nats://nats:4222
    KUBECONFIG: /access/kubeconfig
    TIDEGATE_LISTEN: 127.0.0.1:8080
    # Passed on if it is set.
    TIDEGATE_GATEWAY_API_CRDS:
  volumes: ["access:/access:ro"]
  depends_on:
    nats: {condition: service_started}
    setup: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/readyz', timeout=2)"]
    interval: 5s
    start_period: 30s

services:
  nats:
    image: nats:2.12-alpine
    command: [--jetstream, --store_dir=/data]
    restart: unless-stopped
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["nats:/data"]

  k3s:
    image: &k3s rancher/k3s:v1.34.1-k3s1
    # With no agent it runs no pods, and needs no privileges.
    command:
      - server
      - --disable-agent
      - --disable=coredns,servicelb,traefik,local-storage,metrics-server
      - --disable-cloud-controller
      - --disable-helm-controller
      - --disable-network-policy
      - --egress-selector-mode=disabled
      - --tls-san=k3s
    restart: unless-stopped
    ports: ["127.0.0.1:6443:6443"]
    volumes: ["k3s:/var/lib/rancher/k3s", "k3s-config:/etc/rancher/k3s"]
    healthcheck:
      test: [CMD, kubectl, get, --raw=/readyz]
      interval: 2s
      retries: 90

  setup:
    image: *k3s
    entrypoint: [sh, -ec]
    command:
      - |
        sed 's|//127.0.0.1:|//k3s:|' /k3s/k3s.yaml > /access/kubeconfig
        chmod 644 /access/kubeconfig
        kubectl --kubeconfig /access/kubeconfig apply --server-side --force-conflicts -f /crds
    volumes: ["k3s-config:/k3s:ro", "access:/access", "./charts/tidegate/crds:/crds:ro"]
    depends_on:
      k3s: {condition: service_healthy}

  watcher: {<<: *role, command: [watcher]}
  router: {<<: *role, command: [router]}
  worker: {<<: *role, command: [worker]}

volumes:
  nats:
  k3s:
  k3s-config:
  access:

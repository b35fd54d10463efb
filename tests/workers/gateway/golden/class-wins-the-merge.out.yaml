GatewayClass strict:
  Accepted: true
  finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
LoadBalancerConfiguration admin/strict:
  Accepted: true
  finalizers: [tidegate.dev/configurations]
LoadBalancerConfiguration app/mine:
  Accepted: true
  finalizers: [tidegate.dev/configurations]
Gateway app/web:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.4]
  listener http: {attached: 0 of TCPRoute}
  listener https: {attached: 0 of TCPRoute}
  enableICMP from class: false
  listenerConfigurations[TCP:443] from gateway:
    loadBalancerAttributes:
    - {key: sessionAffinity, value: 'true'}
  sourceRanges from class: [10.0.0.0/8]
  tags[cost] from class: shared
  tags[team] from gateway: web
NetworkRule tidegate-gateway/app-web-tcp-443-cdff12cdb4:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 443
  sourceRanges: [10.0.0.0/8]
  sessionAffinity: true
  backends: []
  labels: {cost: shared, team: web}
NetworkRule tidegate-gateway/app-web-tcp-80-05546ea3f0:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 80
  sourceRanges: [10.0.0.0/8]
  backends: []
  labels: {cost: shared, team: web}

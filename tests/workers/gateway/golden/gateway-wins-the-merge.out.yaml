GatewayClass lenient:
  Accepted: true
  finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
LoadBalancerConfiguration admin/lenient:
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
  enableICMP from gateway: true
  listenerConfigurations[TCP:443] from gateway:
    sourceRanges: []
    loadBalancerAttributes:
    - {key: sessionAffinity, value: 'true'}
  mergingMode from class: prefer-gateway
  sourceRanges from gateway: []
  tags[cost] from gateway: free
  tags[team] from gateway: web
NetworkRule tidegate-gateway/app-web-tcp-443-cdff12cdb4:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 443
  sessionAffinity: true
  enableICMP: true
  backends: []
  labels: {cost: free, team: web}
NetworkRule tidegate-gateway/app-web-tcp-80-05546ea3f0:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 80
  enableICMP: true
  backends: []
  labels: {cost: free, team: web}

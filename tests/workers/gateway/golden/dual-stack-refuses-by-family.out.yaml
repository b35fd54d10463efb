LoadBalancerConfiguration app/both:
  Accepted: true
  finalizers: [tidegate.dev/configurations]
Gateway app/web:
  tidegate.dev/EndpointsLeftOut: 'True, NotAllowed, endpoints outside backendRanges, unusable or too many: 1, such as 10.9.9.9'
  Accepted: true
  Programmed: true
  addresses: [192.0.2.1, '2001:db8::1']
  listener web: {attached: 1 of TCPRoute}
  ipAddressType from gateway: dualstack
TCPRoute app/web:
  web: {Accepted: true, ResolvedRefs: true}
NetworkRule tidegate-gateway/app-web-tcp-80-05546ea3f0:
  vipAddresses: [192.0.2.1, '2001:db8::1']
  protocol: tcp
  port: 80
  backends: [10.0.0.1 port 8080 weight 3, 'fd00::1 port 8080 weight 1']
  refusedWeight: 1
  refusedWeightIPv6: 3

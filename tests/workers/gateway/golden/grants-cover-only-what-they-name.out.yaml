Gateway app/web:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.4]
  listener tcp: {attached: 1 of TCPRoute}
  listener udp: {attached: 1 of UDPRoute}
TCPRoute app/web:
  web: {Accepted: true, ResolvedRefs: 'False, RefNotPermitted, no ReferenceGrant in other lets a TCPRoute in app refer to
      Service other/unnamed'}
UDPRoute app/web:
  web: {Accepted: true, ResolvedRefs: 'False, RefNotPermitted, no ReferenceGrant in other lets a UDPRoute in app refer to
      Service other/named'}
NetworkRule tidegate-gateway/app-web-tcp-80-05546ea3f0:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 80
  backends: [10.0.0.1 port 8080 weight 1]
  refusedWeight: 1
NetworkRule tidegate-gateway/app-web-udp-80-227424e4fc:
  vipAddresses: [192.0.2.4]
  protocol: udp
  port: 80
  backends: []

Gateway app/web:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.4]
  listener web: {attached: 6 of TCPRoute}
TCPRoute app/external:
  web: {Accepted: true, ResolvedRefs: 'False, InvalidKind, Service app/external is an ExternalName Service, which has no
      endpoints'}
TCPRoute app/grant:
  web: {Accepted: true, ResolvedRefs: 'False, RefNotPermitted, no ReferenceGrant in other lets a TCPRoute in app refer to
      Service other/secret'}
TCPRoute app/kind:
  web: {Accepted: true, ResolvedRefs: 'False, InvalidKind, backend good has group '''' and kind ''Pod'', not Service'}
TCPRoute app/mixed:
  web: {Accepted: true, ResolvedRefs: 'False, BackendNotFound, Service app/absent was not found'}
TCPRoute app/port:
  web: {Accepted: true, ResolvedRefs: 'False, BackendNotFound, Service app/good has no port 81; the reference to Service
      app/good has no port'}
TCPRoute app/protocol:
  web: {Accepted: true, ResolvedRefs: 'False, UnsupportedProtocol, port 80 of Service app/udp is UDP, not TCP'}
NetworkRule tidegate-gateway/app-web-tcp-80-05546ea3f0:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 80
  backends: [10.0.0.1 port 8080 weight 1]
  refusedWeight: 4

Gateway app/none-valid:
  Accepted: 'False, ListenersNotValid, Tidegate refuses this Gateway: listener web: the protocol HTTP is neither TCP nor
    UDP'
  Programmed: False, Invalid, the Gateway is not accepted
  addresses: []
  listener web: {attached: 0 of no kind, Accepted: 'False, UnsupportedProtocol, the protocol HTTP is neither TCP nor UDP',
    Programmed: 'False, Invalid, the protocol HTTP is neither TCP nor UDP'}
Gateway app/some-valid:
  Accepted: 'True, ListenersNotValid, Tidegate serves this Gateway, except listener tls: the protocol TLS is neither TCP
    nor UDP; listener twin-1: listener twin-2 has the same protocol and port; listener twin-2: listener twin-1 has the same
    protocol and port'
  Programmed: true
  addresses: [192.0.2.7]
  listener kinds: {attached: 0 of TCPRoute, ResolvedRefs: 'False, InvalidRouteKinds, a TCP listener cannot have HTTPRoute'}
  listener tls: {attached: 0 of no kind, Accepted: 'False, UnsupportedProtocol, the protocol TLS is neither TCP nor UDP',
    Programmed: 'False, Invalid, the protocol TLS is neither TCP nor UDP'}
  listener twin-1: {attached: 0 of UDPRoute, Accepted: 'False, ProtocolConflict, listener twin-2 has the same protocol and
      port', Programmed: 'False, Invalid, listener twin-2 has the same protocol and port', Conflicted: 'True, ProtocolConflict,
      listener twin-2 has the same protocol and port'}
  listener twin-2: {attached: 0 of UDPRoute, Accepted: 'False, ProtocolConflict, listener twin-1 has the same protocol and
      port', Programmed: 'False, Invalid, listener twin-1 has the same protocol and port', Conflicted: 'True, ProtocolConflict,
      listener twin-1 has the same protocol and port'}
NetworkRule tidegate-gateway/app-some-valid-tcp-22-18efed70ce:
  vipAddresses: [192.0.2.7]
  protocol: tcp
  port: 22
  backends: []

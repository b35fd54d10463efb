Gateway app/web:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.4]
  listener a: {attached: 2 of TCPRoute}
  listener b: {attached: 2 of TCPRoute}
  listener c: {attached: 1 of TCPRoute}
TCPRoute app/all-but-younger:
  web: {Accepted: true, ResolvedRefs: true}
TCPRoute app/mismatch:
  web a 82: {Accepted: 'False, NoMatchingParent, Gateway app/web has no listener with the name a and port 82', ResolvedRefs: true}
TCPRoute app/no-gateway: untouched
TCPRoute app/port:
  web 82: {Accepted: true, ResolvedRefs: true}
TCPRoute app/section:
  web a: {Accepted: true, ResolvedRefs: true}
UDPRoute app/wrong-kind:
  web: {Accepted: 'False, NotAllowedByListeners, listener a of Gateway app/web does not allow a UDPRoute', ResolvedRefs: true}
NetworkRule tidegate-gateway/app-web-tcp-81-6e08849638:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 81
  backends: [10.0.0.1 port 8080 weight 1]
NetworkRule tidegate-gateway/app-web-tcp-82-f34c333b81:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 82
  backends: [10.0.0.2 port 8080 weight 1]
NetworkRule tidegate-gateway/app-web-tcp-83-75b3246957:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 83
  backends: [10.0.0.3 port 8080 weight 1]

Gateway app/web:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.4]
  listener same: {attached: 0 of TCPRoute}
  listener all: {attached: 2 of TCPRoute}
  listener gold: {attached: 1 of TCPRoute}
  listener misspelt: {attached: 0 of TCPRoute}
TCPRoute friend/any:
  web app: {Accepted: true, ResolvedRefs: true}
TCPRoute stranger/each:
  web app same: {Accepted: 'False, NotAllowedByListeners, listener same of Gateway app/web does not allow routes from namespace
      stranger', ResolvedRefs: true}
  web app all: {Accepted: true, ResolvedRefs: true}
  web app gold: {Accepted: 'False, NotAllowedByListeners, listener gold of Gateway app/web does not allow routes from namespace
      stranger', ResolvedRefs: true}
  web app misspelt: {Accepted: 'False, NotAllowedByListeners, listener misspelt of Gateway app/web does not allow routes
      from namespace stranger', ResolvedRefs: true}
NetworkRule tidegate-gateway/app-web-tcp-81-6e08849638:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 81
  backends: []
NetworkRule tidegate-gateway/app-web-tcp-82-f34c333b81:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 82
  backends: []
NetworkRule tidegate-gateway/app-web-tcp-83-75b3246957:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 83
  backends: []
NetworkRule tidegate-gateway/app-web-tcp-84-60cc72b6d5:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 84
  backends: []

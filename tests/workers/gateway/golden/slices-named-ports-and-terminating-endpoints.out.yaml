Gateway app/web:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.4]
  listener web: {attached: 1 of TCPRoute}
TCPRoute app/web:
  web: {Accepted: true, ResolvedRefs: true}
NetworkRule tidegate-gateway/app-web-tcp-80-05546ea3f0:
  vipAddresses: [192.0.2.4]
  protocol: tcp
  port: 80
  backends: [10.0.0.1 port 8080 weight 1, 10.0.0.3 port 8081 weight 1, 10.0.1.1 port 8080 weight 2]

Gateway app/dns:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.7]
  listener tcp: {attached: 1 of TCPRoute}
  listener udp: {attached: 1 of UDPRoute}
TCPRoute app/dns:
  dns: {Accepted: true, ResolvedRefs: true}
UDPRoute app/dns:
  dns: {Accepted: true, ResolvedRefs: true}
NetworkRule tidegate-gateway/app-dns-tcp-53-8041eabe35:
  vipAddresses: [192.0.2.7]
  protocol: tcp
  port: 53
  backends: [10.0.0.1 port 8080 weight 1, 10.0.0.2 port 8080 weight 1]
  labels: {team: dns}
  annotations: {contact: dns@example.com}
NetworkRule tidegate-gateway/app-dns-udp-53-b8735133d4:
  vipAddresses: [192.0.2.7]
  protocol: udp
  port: 53
  backends: [10.0.0.1 port 8080 weight 1, 10.0.0.2 port 8080 weight 1]
  labels: {team: dns}
  annotations: {contact: dns@example.com}

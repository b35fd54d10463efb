Gateway app/dns:
  gatewayClassName: tidegate
  listeners: [{name: tcp, protocol: TCP, port: 53}, {name: udp, protocol: UDP, port: 53}]
  infrastructure:
    labels: {team: dns, owner.tidegate.dev/gateways: forged}
    annotations: {contact: dns@example.com}
Endpoints app/dns: [10.0.0.1, 10.0.0.2]
TCPRoute app/dns: {parentRefs: [{name: dns}], rules: [{backendRefs: [{name: dns, port: 80}]}]}
UDPRoute app/dns: {parentRefs: [{name: dns}], rules: [{backendRefs: [{name: dns, port: 80}]}]}

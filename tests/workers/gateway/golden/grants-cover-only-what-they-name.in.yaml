Gateway app/web:
  gatewayClassName: tidegate
  listeners: [{name: tcp, protocol: TCP, port: 80}, {name: udp, protocol: UDP, port: 80}]
Endpoints other/named: [10.0.0.1]
Endpoints other/unnamed: [10.0.0.2]
ReferenceGrant other/one-service:
  from: [{group: gateway.networking.k8s.io, kind: TCPRoute, namespace: app}]
  to: [{group: "", kind: Service, name: named}]
ReferenceGrant other/someone-else:
  from: [{group: gateway.networking.k8s.io, kind: UDPRoute, namespace: elsewhere}]
  to: [{group: "", kind: Service}]
TCPRoute app/web:
  parentRefs: [{name: web}]
  rules: [{backendRefs: [{name: named, namespace: other, port: 80}, {name: unnamed, namespace: other, port: 80}]}]
UDPRoute app/web: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: named, namespace: other, port: 80}]}]}

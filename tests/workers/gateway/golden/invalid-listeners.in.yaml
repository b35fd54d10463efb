Gateway app/none-valid: {gatewayClassName: tidegate, listeners: [{name: web, protocol: HTTP, port: 80}]}
Gateway app/some-valid:
  gatewayClassName: tidegate
  listeners:
    - {name: kinds, protocol: TCP, port: 22, allowedRoutes: {kinds: [{kind: TCPRoute}, {kind: HTTPRoute}]}}
    - {name: tls, protocol: TLS, port: 443}
    - {name: twin-1, protocol: UDP, port: 53}
    - {name: twin-2, protocol: UDP, port: 53}

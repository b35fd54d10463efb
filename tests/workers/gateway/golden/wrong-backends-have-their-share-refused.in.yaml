Gateway app/web: {gatewayClassName: tidegate, listeners: [{name: web, protocol: TCP, port: 80}]}
Endpoints app/good: [10.0.0.1]
Endpoints other/secret: [10.0.0.2]
Service app/external: {type: ExternalName}
Service app/udp: {ports: [{port: 80, protocol: UDP}]}
TCPRoute app/mixed:
  parentRefs: [{name: web}]
  rules: [{backendRefs: [{name: good, port: 80, weight: 20}, {name: absent, port: 80, weight: 80}]}]
TCPRoute app/kind: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: good, kind: Pod, port: 80}]}]}
TCPRoute app/port: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: good, port: 81}, {name: good}]}]}
TCPRoute app/protocol: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: udp, port: 80}]}]}
TCPRoute app/external: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: external, port: 80}]}]}
TCPRoute app/grant: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: secret, namespace: other, port: 80}]}]}

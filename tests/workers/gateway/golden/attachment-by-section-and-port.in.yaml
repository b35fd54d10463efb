Gateway app/web:
  gatewayClassName: tidegate
  listeners: [{name: a, protocol: TCP, port: 81}, {name: b, protocol: TCP, port: 82}, {name: c, protocol: TCP, port: 83}]
Endpoints app/one: [10.0.0.1]
Endpoints app/two: [10.0.0.2]
Endpoints app/all: [10.0.0.3]
TCPRoute app/section: {parentRefs: [{name: web, sectionName: a}], rules: [{backendRefs: [{name: one, port: 80}]}]}
TCPRoute app/port: {parentRefs: [{name: web, port: 82}], rules: [{backendRefs: [{name: two, port: 80}]}]}
TCPRoute app/all-but-younger: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: all, port: 80}]}]}
TCPRoute app/mismatch: {parentRefs: [{name: web, sectionName: a, port: 82}]}
TCPRoute app/no-gateway: {parentRefs: [{name: absent}, {name: web, group: "", kind: Service}]}
UDPRoute app/wrong-kind: {parentRefs: [{name: web}]}

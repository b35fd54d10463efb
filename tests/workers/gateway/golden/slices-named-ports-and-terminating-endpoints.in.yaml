Gateway app/web: {gatewayClassName: tidegate, listeners: [{name: web, protocol: TCP, port: 80}]}
Service app/rolling: {ports: [{name: web, port: 80}, {name: admin, port: 81}]}
EndpointSlice app/rolling-old:
  labels: {kubernetes.io/service-name: rolling}
  addressType: IPv4
  ports: [{name: admin, port: 9000}, {name: web, port: 8080}]
  endpoints:
    - {addresses: [10.0.0.1]}
    - {addresses: [10.0.0.2], conditions: {ready: false, serving: true, terminating: true}}
EndpointSlice app/rolling-new:
  labels: {kubernetes.io/service-name: rolling}
  addressType: IPv4
  ports: [{name: web, port: 8081}]
  endpoints: [{addresses: [10.0.0.3]}, {addresses: [10.0.0.4], conditions: {ready: false, serving: false}}]
EndpointSlice app/rolling-names:
  labels: {kubernetes.io/service-name: rolling}
  addressType: FQDN
  ports: [{name: web, port: 8080}]
  endpoints: [{addresses: [web.example.com]}]
Service app/leaving: {ports: [{port: 80}]}
EndpointSlice app/leaving:
  labels: {kubernetes.io/service-name: leaving}
  addressType: IPv4
  ports: [{port: 8080}]
  endpoints:
    - {addresses: [10.0.1.1], conditions: {ready: false, serving: true, terminating: true}}
    - {addresses: [10.0.1.2], conditions: {ready: false, serving: false, terminating: true}}
TCPRoute app/web:
  parentRefs: [{name: web}]
  rules: [{backendRefs: [{name: rolling, port: 80}, {name: leaving, port: 80}]}]

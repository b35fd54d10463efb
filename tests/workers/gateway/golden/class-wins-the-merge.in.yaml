LoadBalancerConfiguration admin/strict:
  enableICMP: false
  sourceRanges: [10.0.0.0/8]
  tags: {cost: shared}
GatewayClass strict:
  controllerName: tidegate.dev/gateway-controller
  parametersRef: {group: tidegate.dev, kind: LoadBalancerConfiguration, name: strict, namespace: admin}
LoadBalancerConfiguration app/mine:
  mergingMode: prefer-gateway
  enableICMP: true
  sourceRanges: []
  tags: {cost: free, team: web}
  listenerConfigurations:
    - {protocolPort: "TCP:443", sourceRanges: [], loadBalancerAttributes: [{key: sessionAffinity, value: "true"}]}
Gateway app/web:
  gatewayClassName: strict
  listeners: [{name: http, protocol: TCP, port: 80}, {name: https, protocol: TCP, port: 443}]
  infrastructure: {parametersRef: {group: tidegate.dev, kind: LoadBalancerConfiguration, name: mine}}

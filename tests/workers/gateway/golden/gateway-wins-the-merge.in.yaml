LoadBalancerConfiguration admin/lenient:
  mergingMode: prefer-gateway
  enableICMP: false
  sourceRanges: [10.0.0.0/8]
  tags: {cost: shared}
GatewayClass lenient:
  controllerName: tidegate.dev/gateway-controller
  parametersRef: {group: tidegate.dev, kind: LoadBalancerConfiguration, name: lenient, namespace: admin}
LoadBalancerConfiguration app/mine:
  enableICMP: true
  sourceRanges: []
  tags: {cost: free, team: web}
  listenerConfigurations:
    - {protocolPort: "TCP:443", sourceRanges: [], loadBalancerAttributes: [{key: sessionAffinity, value: "true"}]}
Gateway app/web:
  gatewayClassName: lenient
  listeners: [{name: http, protocol: TCP, port: 80}, {name: https, protocol: TCP, port: 443}]
  infrastructure: {parametersRef: {group: tidegate.dev, kind: LoadBalancerConfiguration, name: mine}}

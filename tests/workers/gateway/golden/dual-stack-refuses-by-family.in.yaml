AddressPool tidegate-gateway/default:
  addresses: [192.0.2.1, "2001:db8::1"]
  allowedNamespaces: {from: All}
  backendRanges: [10.0.0.0/24, "fd00::/64"]
LoadBalancerConfiguration app/both: {ipAddressType: dualstack}
Gateway app/web:
  gatewayClassName: tidegate
  listeners: [{name: web, protocol: TCP, port: 80}]
  infrastructure: {parametersRef: {group: tidegate.dev, kind: LoadBalancerConfiguration, name: both}}
Endpoints app/four: [10.0.0.1, 10.9.9.9]
Endpoints app/six: ["fd00::1"]
TCPRoute app/web:
  parentRefs: [{name: web}]
  rules: [{backendRefs: [{name: four, port: 80, weight: 3}, {name: six, port: 80}]}]

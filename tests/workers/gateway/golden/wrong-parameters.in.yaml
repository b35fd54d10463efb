LoadBalancerConfiguration admin/bad: {tags: {"not a label": x}}
GatewayClass wrong-kind: {controllerName: &us tidegate.dev/gateway-controller, parametersRef: {group: "", kind: ConfigMap, name: x}}
GatewayClass no-namespace: {controllerName: *us, parametersRef: &bad {group: tidegate.dev, kind: LoadBalancerConfiguration, name: bad}}
GatewayClass not-found: {controllerName: *us, parametersRef: {<<: *bad, namespace: elsewhere}}
GatewayClass invalid: {controllerName: *us, parametersRef: {<<: *bad, namespace: admin}}
GatewayClass foreign: {controllerName: example.com/other}
Gateway app/pending: {gatewayClassName: invalid, listeners: &web [{name: web, protocol: TCP, port: 80}]}
Gateway app/foreign: {gatewayClassName: foreign, listeners: *web}
Gateway app/no-class: {gatewayClassName: absent, listeners: *web}
Gateway app/reaching-out: {gatewayClassName: tidegate, listeners: *web, infrastructure: {parametersRef: {<<: *bad, namespace: admin}}}
TCPRoute app/foreign: {parentRefs: [{name: foreign}]}

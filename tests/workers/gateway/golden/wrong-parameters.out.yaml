GatewayClass foreign: untouched
GatewayClass invalid:
  Accepted: 'False, InvalidParameters, LoadBalancerConfiguration admin/bad is invalid: the tag not a label=x is not a valid
    label'
  finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
GatewayClass no-namespace:
  Accepted: False, InvalidParameters, parametersRef names LoadBalancerConfiguration bad but no namespace
  finalizers: []
GatewayClass not-found:
  Accepted: False, InvalidParameters, LoadBalancerConfiguration elsewhere/bad was not found
  finalizers: []
GatewayClass wrong-kind:
  Accepted: False, InvalidParameters, parametersRef has group '' and kind 'ConfigMap'; it must name a LoadBalancerConfiguration
    of tidegate.dev
  finalizers: []
LoadBalancerConfiguration admin/bad:
  Accepted: False, InvalidParameters, the tag not a label=x is not a valid label
  finalizers: [tidegate.dev/configurations]
Gateway app/foreign: untouched
Gateway app/no-class: untouched
Gateway app/pending:
  Accepted: 'Unknown, Pending, Tidegate is waiting: GatewayClass invalid is not accepted: LoadBalancerConfiguration admin/bad
    is invalid: the tag not a label=x is not a valid label'
  Programmed: False, Pending, the Gateway is not accepted
  addresses: []
  listener web: {attached: 0 of TCPRoute, Programmed: 'False, Pending, the Gateway is not accepted'}
Gateway app/reaching-out:
  Accepted: 'False, InvalidParameters, Tidegate refuses this Gateway: LoadBalancerConfiguration app/bad was not found'
  Programmed: False, Invalid, the Gateway is not accepted
  addresses: []
  listener web: {attached: 0 of TCPRoute, Programmed: 'False, Invalid, the Gateway is not accepted'}
TCPRoute app/foreign: untouched

apiVersion: tidegate.dev/v1alpha1
kind: LoadBalancerConfiguration
metadata: {name: front, namespace: shop}
spec:
  enableICMP: false # has no effect: the class sets it, and wins
  listenerConfigurations:
    - protocolPort: TCP:80
      sourceRanges: [10.0.0.0/8]
      loadBalancerAttributes: [{key: preserveClientIP, value: "true"}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: front, namespace: shop}
spec:
  gatewayClassName: public
  infrastructure:
    parametersRef: {group: tidegate.dev, kind: LoadBalancerConfiguration, name: front}
  listeners:
    - {name: web, protocol: TCP, port: 80}
    - {name: dns, protocol: UDP, port: 53}

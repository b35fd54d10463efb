apiVersion: tidegate.dev/v1alpha1
kind: AddressPool
metadata: {name: public, namespace: tidegate-gateway}
spec:
  addresses: [192.0.2.10-192.0.2.99]
  allowedNamespaces: {from: All}
---
apiVersion: tidegate.dev/v1alpha1
kind: LoadBalancerConfiguration
metadata: {name: public, namespace: tidegate-gateway}
spec:
  addressPool: {namespace: tidegate-gateway, name: public}
  enableICMP: true
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: public}
spec:
  controllerName: tidegate.dev/gateway-controller
  parametersRef: {group: tidegate.dev, kind: LoadBalancerConfiguration, namespace: tidegate-gateway, name: public}

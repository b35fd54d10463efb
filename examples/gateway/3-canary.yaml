apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: from-shop, namespace: canary}
spec:
  from: [{group: gateway.networking.k8s.io, kind: TCPRoute, namespace: shop}]
  to: [{group: "", kind: Service, name: web}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: web, namespace: shop}
spec:
  parentRefs: [{name: front, sectionName: web}]
  rules:
    - backendRefs:
        - {name: web, port: 80, weight: 90}
        - {name: web, namespace: canary, port: 80, weight: 10}

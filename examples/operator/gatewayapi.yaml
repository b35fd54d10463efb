# An installation on the Nodes labelled tidegate.dev/gateway=true. Every field is optional.
apiVersion: tidegate.dev/v1alpha1
kind: GatewayAPI
metadata:
  name: default
spec:
  gatewayClasses:
    - name: tidegate
  namespace:
    name: tidegate-gateway
    annotations:
      openshift.io/node-selector: ""
  nodeAgent:
    tolerations:
      - {key: tidegate.dev/gateway, operator: Exists, effect: NoSchedule}

Namespace friend: {labels: {tier: gold}}
Namespace stranger: {labels: {}}
Gateway app/web:
  gatewayClassName: tidegate
  listeners:
    - {name: same, protocol: TCP, port: 81}
    - {name: all, protocol: TCP, port: 82, allowedRoutes: {namespaces: {from: All}}}
    - name: gold
      protocol: TCP
      port: 83
      allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {tier: gold}}}}
    - name: misspelt
      protocol: TCP
      port: 84
      allowedRoutes: {namespaces: {from: Selector, selector: {matchExpressions: [{key: tier, operator: Exist}]}}}
TCPRoute friend/any: {parentRefs: [{name: web, namespace: app}]}
TCPRoute stranger/each:
  parentRefs:
    - {name: web, namespace: app, sectionName: same}
    - {name: web, namespace: app, sectionName: all}
    - {name: web, namespace: app, sectionName: gold}
    - {name: web, namespace: app, sectionName: misspelt}

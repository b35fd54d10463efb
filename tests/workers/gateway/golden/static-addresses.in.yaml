Gateway app/first: {gatewayClassName: tidegate, listeners: &web [{name: web, protocol: TCP, port: 80}], addresses: [{value: 192.0.2.7}]}
Gateway app/in-use: {gatewayClassName: tidegate, listeners: *web, addresses: [{value: 192.0.2.7}]}
Gateway app/outside: {gatewayClassName: tidegate, listeners: *web, addresses: [{value: 203.0.113.1}]}
Gateway app/hostname: {gatewayClassName: tidegate, listeners: *web, addresses: [{type: Hostname, value: example.com}]}
Gateway app/and-any: {gatewayClassName: tidegate, listeners: *web, addresses: [{value: "2001:DB8:0::5"}, {}]}

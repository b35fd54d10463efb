Gateway app/and-any:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.6, '2001:db8::5']
  listener web: {attached: 0 of TCPRoute}
Gateway app/first:
  Accepted: true
  Programmed: true
  addresses: [192.0.2.7]
  listener web: {attached: 0 of TCPRoute}
Gateway app/hostname:
  Accepted: 'False, UnsupportedAddress, Tidegate refuses this Gateway: the address type Hostname is not IPAddress'
  Programmed: False, Invalid, the Gateway is not accepted
  addresses: []
  listener web: {attached: 0 of TCPRoute, Programmed: 'False, Invalid, the Gateway is not accepted'}
Gateway app/in-use:
  Accepted: true
  Programmed: False, AddressNotUsable, 192.0.2.7 is in use
  addresses: []
  listener web: {attached: 0 of TCPRoute, Programmed: 'False, Pending, 192.0.2.7 is in use'}
Gateway app/outside:
  Accepted: true
  Programmed: False, AddressNotUsable, 203.0.113.1 is not an address in AddressPool tidegate-gateway/default
  addresses: []
  listener web: {attached: 0 of TCPRoute, Programmed: 'False, Pending, 203.0.113.1 is not an address in AddressPool tidegate-gateway/default'}
NetworkRule tidegate-gateway/app-and-any-tcp-80-0322b7a4dd:
  vipAddresses: [192.0.2.6, '2001:db8::5']
  protocol: tcp
  port: 80
  backends: []
NetworkRule tidegate-gateway/app-first-tcp-80-87a66829b3:
  vipAddresses: [192.0.2.7]
  protocol: tcp
  port: 80
  backends: []

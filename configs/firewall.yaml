# A router with a firewall beside it: pv-router -c firewall.yaml
version: 1
name: firewall
role: router
network: network.yaml
key_file: firewall.key

# A node refuses every path that no rule allows.
policy:
  - protocols: [opt-ext]
    sources: [office]

# The router hands each packet to the appliance, and gives its proof only to what comes back.
service:
  sides:
    - port: inside
      neighbors: [office]
      addresses: [10.255.1.1/24, "fd00:ff:1::1/64"]  # the router's; the appliance routes to them
      next_hop: 10.255.1.2                           # the appliance's
    - port: outside  # for all other neighbors
      addresses: [10.255.2.1/24, "fd00:ff:2::1/64"]
      next_hop: 10.255.2.2
  heartbeat: udp  # also notices an appliance that still answers ARP, but forwards nothing

# The packets a second that the replay filter is sized for. Each takes about 26 bytes of memory.
replay_rate: 2000000

# Serve Prometheus on this port of the loopback address.
metrics: 9253

ports:
  - {name: wan, interface: eth1}
  - {name: inside, interface: inside}
  - {name: outside, interface: outside}

# A router: pv-router -c firewall.yaml
version: 1
name: firewall
role: router
network: network.yaml
key_file: firewall.key

# A node refuses every path that no rule allows.
policy:
  - protocols: [opt-ext, icing]
    sources: [office]

# Check each payload against the hash in its header. Otherwise an attacker on both sides of this
# router could show it a harmless payload, and put the real one back afterwards.
options:
  payload_check: always

# The packets a second that the replay filter is sized for. Each takes about 26 bytes of memory.
replay_rate: 2000000

# Run a worker on each of these CPUs, and serve Prometheus on this port of the loopback address.
cores: 2-3
metrics: 9253

ports:
  - {name: west, interface: eth1}
  - {name: east, interface: eth2}
links:
  - {peer: office, port: west}
  - {peer: transit, port: east}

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

# Without this, someone on both sides of this router could show it a harmless payload.
options:
  payload_check: always

# The replay filter takes about 26 bytes for each packet a second.
replay_rate: 2000000

# A worker on each of these CPUs, and counters for Prometheus on loopback.
cores: 2-3
metrics: 9253

ports:
  - {name: west, device: "net_af_packet0,iface=eth1"}
  - {name: east, device: "net_af_packet1,iface=eth2"}
links:
  - {peer: office, port: west}
  - {peer: transit, port: east}

version: 1
name: firewall
role: router
network: network.yaml
key_file: firewall.key

policy:
  - protocols: [opt-ext, icing]
    sources: [office]

options:
  payload_check: always

replay_rate: 2000000

cores: 2-3
metrics: 9253

ports:
  - {name: west, interface: eth1}
  - {name: east, interface: eth2}
links:
  - {peer: office, port: west}
  - {peer: transit, port: east}

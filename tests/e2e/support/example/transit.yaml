version: 1
name: transit
role: router
network: network.yaml
key_file: transit.key

policy:
  - protocols: [epic-l3, opt-ext, icing]
    sources: any
    neighbors: [office, firewall, datacenter]
    until: 2099-12-31

ports:
  - {name: trunk, device: "0000:01:00.0"}
links:
  - {peer: office, port: trunk}
  - {peer: firewall, port: trunk}
  - {peer: datacenter, port: trunk}

# A router that carries any source's paths, but only between certain neighbors and until a date.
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
  - {name: wan, interface: eth1}

# A link needs an entry only to choose among ports, or to name the IP router that leads to its peer:
# links:
#   - {peer: datacenter, port: wan, next_hop: 198.18.2.254}

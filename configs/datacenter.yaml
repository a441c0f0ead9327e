# A destination gateway: pv-destination -c datacenter.yaml
version: 1
name: datacenter
role: destination
network: network.yaml
key_file: datacenter.key

# This gateway accepts a path if one of these rules allows it.
policy:
  - protocols: [opt-ext, epic-l3]
    sources: [office]

peers:
  - name: office
    # The office's packets must come from these addresses, and replies to them go to the office.
    prefixes: [192.0.2.0/24, "2001:db8:1::/48"]

# The card subnet crosses the firewall, in both directions, whichever path the office chooses.
require:
  - prefixes: [192.0.2.0/25, "2001:db8:1::/64"]
    must_pass: [firewall]
    protocols: [opt-ext]
    binding: full

ports:
  - {name: wan, interface: eth1}
  - {name: lan, interface: eth2}

lan:
  port: lan
  addresses: [198.51.100.1/24, "2001:db8:2::1/64"]
  next_hop: "2001:db8:2::ffff"  # a router for the rest of 2001:db8:2::/48
  decrement_ttl: on

# A destination gateway: pv-destination -c datacenter.yaml
version: 1
name: datacenter
role: destination
network: network.yaml
key_file: datacenter.key

# This gateway accepts a path if one of these rules allows it.
policy:
  - protocols: [opt-ext]
    sources: [office]
    must_pass: [firewall]
  - protocols: [epic-l3]
    sources: [office]
    must_avoid: [firewall]

# The office chooses its paths' options. Without this setting, it could choose a weaker proof.
options:
  binding: full

peers:
  - name: office
    # The office's packets must come from these addresses, and replies to them go to the office.
    prefixes: [192.0.2.0/24, "2001:db8:1::/48"]
    # Replies take the office's path of this name.
    return_path: inspected

ports:
  - {name: outside, device: "0000:01:00.0"}
  - {name: inside, device: "0000:01:00.1"}
links:
  - {peer: transit, port: outside}

# Hosts on this LAN route to the gateway's own addresses.
lan:
  port: inside
  addresses: [198.51.100.1/24, "2001:db8:2::1/64"]
  next_hop: "2001:db8:2::ffff"  # a router for the rest of 2001:db8:2::/48
  decrement_ttl: on  # the gateway counts as an IP hop, so that a routing loop ends

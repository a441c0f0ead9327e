version: 1
name: datacenter
role: destination
network: network.yaml
key_file: datacenter.key

policy:
  - protocols: [opt-ext]
    sources: [office]
    must_pass: [firewall]
  - protocols: [epic-l3]
    sources: [office]
    must_avoid: [firewall]

options:
  binding: full

peers:
  - name: office
    prefixes: [192.0.2.0/24, "2001:db8:1::/48"]
    return_path: inspected

ports:
  - {name: outside, device: "0000:01:00.0"}
  - {name: inside, device: "0000:01:00.1"}
links:
  - {peer: transit, port: outside}

lan:
  port: inside
  addresses: [198.51.100.1/24, "2001:db8:2::1/64"]
  next_hop: "2001:db8:2::ffff"
  decrement_ttl: on

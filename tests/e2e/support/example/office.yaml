version: 1
name: office
role: source

network: network.yaml
key_file: office.key

paths:
  - name: inspected
    via: [firewall, transit]
    to: datacenter
    protocol: opt-ext
    options:
      binding: full
    prefixes: [198.51.100.0/24, "2001:db8:2::/48"]
  - name: bulk
    via: [transit]
    to: datacenter
    protocol: epic-l3
    options:
      mode: soft
    prefixes: [198.51.100.128/25]
    backups:
      - {name: detour, via: [firewall, transit], protocol: opt-ext, options: {binding: full}}

confirm_store: 524288

ports:
  - {name: inside, device: "net_tap0,iface=pathval0"}
  - {name: outside, device: "0000:01:00.0"}

links:
  - {peer: firewall, port: outside}
  - {peer: transit, port: outside}

lan:
  port: inside
  decrement_ttl: on

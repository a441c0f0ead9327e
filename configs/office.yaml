# A source gateway: pv-source -c office.yaml
version: 1
name: office
role: source

# File names are relative to this file.
network: network.yaml
key_file: office.key  # from 'pvctl keygen'
# With no session_file, it sets up its paths in band and renews them.

# A packet takes the path with the longest prefix that matches its destination.
paths:
  - name: inspected
    via: [firewall, transit]
    to: datacenter
    protocol: opt-ext  # with the firewall's payload_check, proves that it saw each payload
    options:
      binding: full  # that proof then holds against this gateway too
    prefixes: [198.51.100.0/24, "2001:db8:2::/48"]
  - name: bulk
    via: [transit]
    to: datacenter
    protocol: epic-l3  # proves that transit saw each header, as long as this gateway is honest
    options:
      mode: soft  # the far end reports packets in which a hop's mark is wrong
    prefixes: [198.51.100.128/25]
    # For when its probes get no answer. 'inspected' has none: it must not go around the firewall.
    backups:
      - {name: detour, via: [firewall, transit], protocol: opt-ext, options: {binding: full}}

# Packets that can await confirmation at once. Allow for a round trip at the full rate.
confirm_store: 524288

# A device is a PCI address, or the arguments of any DPDK driver.
ports:
  - {name: inside, device: "net_tap0,iface=pathval0"}
  - {name: outside, device: "0000:01:00.0"}

# Links may share a port. If an IP router lies between, add its address as next_hop.
links:
  - {peer: firewall, port: outside}
  - {peer: transit, port: outside}

# Where plain IP packets come from, and where replies go: here, the gateway's own host.
lan: {port: inside}

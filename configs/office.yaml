# A source gateway: pv-source -c office.yaml
version: 1
name: office
role: source

# File names are relative to this file.
network: network.yaml
key_file: office.key  # from 'pvctl keygen'
# This file names no session_file, so the gateway sets up its paths in band and renews them.

# A packet takes the path with the longest prefix that matches its destination.
paths:
  - name: inspected
    via: [firewall, transit]
    to: datacenter
    protocol: opt-ext  # proves that the firewall saw each payload, given its payload_check
    options:
      binding: full  # makes that proof hold even if this gateway cheats
    prefixes: [198.51.100.0/24, "2001:db8:2::/48"]
  - name: bulk
    via: [transit]
    to: datacenter
    protocol: epic-l3  # proves that transit saw each header, as long as this gateway is honest
    options:
      mode: soft  # the data center reports each packet in which a router's mark is wrong
    prefixes: [198.51.100.128/25]
    # Traffic moves to the backup when this path is down or degraded. The path 'inspected' has
    # no backup, because its traffic must not go around the firewall.
    backups:
      - {name: detour, via: [firewall, transit], protocol: opt-ext, options: {binding: full}}

# How many packets can await confirmation at once. Allow for a round trip at the full rate.
confirm_store: 524288

# A device is a PCI address, or the arguments of any DPDK driver. A port on a Linux interface has
# 'interface: eth0' in its place.
ports:
  - {name: inside, device: "net_tap0,iface=pathval0"}
  - {name: outside, device: "0000:01:00.0"}

# Links may share a port. If an IP router lies between the two nodes, add its address as next_hop.
links:
  - {peer: firewall, port: outside}
  - {peer: transit, port: outside}

# The LAN is where plain IP packets come from and replies go. Here it is the gateway's own host.
lan:
  port: inside
  decrement_ttl: on  # the gateway counts as an IP hop, so that a routing loop ends

# A source gateway: pv-source -c office.yaml
version: 1
name: office
role: source

# File names are relative to this file.
network: network.yaml
key_file: office.key  # from 'pvctl keygen'
# This file names no session_file, so the gateway sets up its paths in band and renews them.

# A packet takes the path with the longest prefix for its destination, and then for its source.
paths:
  - name: cards
    via: [firewall, transit]
    to: datacenter
    protocol: opt-ext  # proves that the firewall passed each payload
    options:
      binding: full  # makes that proof hold even if this gateway cheats
    source_prefixes: [192.0.2.0/25, "2001:db8:1::/64"]
    prefixes: [198.51.100.0/24, "2001:db8:2::/48"]
  - name: bulk
    via: [transit]
    to: datacenter
    protocol: epic-l3  # proves that transit saw each header, as long as this gateway is honest
    prefixes: [198.51.100.0/24, "2001:db8:2::/48"]
    # Traffic moves to the backup when this path is down or degraded. The path 'cards' has no
    # backup, because there is no second firewall.
    backups:
      - {name: detour, via: [firewall, transit], protocol: opt-ext, options: {binding: full}}

# Replies must come from the addresses that the paths to their gateway have.
peers: [datacenter]

# Replies to the card subnet must have crossed the firewall too.
require:
  - prefixes: [192.0.2.0/25, "2001:db8:1::/64"]
    must_pass: [firewall]
    protocols: [opt-ext]

# A port is a Linux interface, or a NIC of the node's own with 'device: "0000:01:00.0"'. All links
# are on the one port that is not the LAN's.
ports:
  - {name: wan, interface: eth1}
  - {name: lan, interface: eth2}

# The LAN is where plain IP packets come from and replies go. Its hosts route to these addresses.
lan:
  port: lan
  addresses: [192.0.2.1/24, "2001:db8:1::1/64"]
  decrement_ttl: on  # the gateway counts as an IP hop, so that a routing loop ends

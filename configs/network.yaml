# The network file is public, and the same on every node.
#
#               appliance
#                 |  |
#   office ===== firewall ===== transit ===== datacenter
#      \___________________________/
#
# pathval.yaml(5) and docs/reference/configuration.md describe every setting.
version: 1

# All nodes must agree on these three times. The values are the defaults.
epoch_length: 1d  # how often working keys change
lifetime: 2s      # how long a packet may travel
skew: 1s          # how far two clocks may differ

# With this setting, no node can make a path fall back to the weaker set-up of release 0.1.
# Remove it while the network has nodes of that release.
min_setup_version: 2

nodes:
  # Nobody has the secret halves of these keys. Replace each with what 'pvctl keygen' prints.
  - name: office
    id: 1
    public_key: aojDzNdSJC/c6NlVLh90iEDu69UoQyI+gMJ+9tCZRSlngBOPzY6SjWxN4HsBu5u6SqZ1rtrq+OU7rAvNFl2yPg==
  - name: firewall
    id: 2
    service: true  # this router forwards only what its appliance lets through
    public_key: Bs6eFZhlNV9bhk7HrKW2rH0KPXM9m/nweIgIzjiW+bTc5CBRJuQZ86Ho9TlM7x7L9W11g0d4AHMBUukiaqvPOQ==
  - name: transit
    id: 3
    public_key: UlIIIhkOu7H1vn000czmJLz65T7djXW8nhMyLti4bvrlrZZ0WqbFi94qpco1k/abAkIl5qwu9PnvBzisvatfaw==
  - name: datacenter
    id: 4
    public_key: eC+/cMoip5kCQmcjdd9oEuSDgMlrT4cwrq27TbDdm42CDPGRpa0OWDqvAb7qiA7ijWJC27yh5kQBgbkaW+x+Kw==

links:
  # A link is UDP between two IP addresses, unless it says otherwise.
  # Each node numbers its own interfaces.
  - mtu: 1500  # the largest payload of an Ethernet frame; this is the default
    ends:
      - {node: office, interface: 1, address: 198.18.1.1}
      - {node: firewall, interface: 1, address: 198.18.1.2}
  - ends:
      - {node: firewall, interface: 2, address: 198.18.2.1}
      - {node: transit, interface: 1, address: 198.18.2.2}
  - udp_port: 7253  # the default
    ends:
      - {node: transit, interface: 2, address: 198.18.3.1}
      - {node: datacenter, interface: 1, address: 198.18.3.2}
  - encapsulation: udp  # or ip, or ethernet with MAC addresses; add 'vlan: 40' for a VLAN tag
    ends:
      - {node: office, interface: 2, address: 198.18.4.1}
      - {node: transit, interface: 3, address: 198.18.4.2}

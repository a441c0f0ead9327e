# A network for tests, with two paths and a backup. Unlike configs/, it can run on captures.
#
#   office ===== firewall ===== transit ===== datacenter
#      \___________________________/
version: 1

epoch_length: 1d
lifetime: 2s    
skew: 1s        

min_setup_version: 2

nodes:
  - name: office
    id: 1
    public_key: aojDzNdSJC/c6NlVLh90iEDu69UoQyI+gMJ+9tCZRSlngBOPzY6SjWxN4HsBu5u6SqZ1rtrq+OU7rAvNFl2yPg==
  - name: firewall
    id: 2
    public_key: Bs6eFZhlNV9bhk7HrKW2rH0KPXM9m/nweIgIzjiW+bTc5CBRJuQZ86Ho9TlM7x7L9W11g0d4AHMBUukiaqvPOQ==
  - name: transit
    id: 3
    public_key: UlIIIhkOu7H1vn000czmJLz65T7djXW8nhMyLti4bvrlrZZ0WqbFi94qpco1k/abAkIl5qwu9PnvBzisvatfaw==
  - name: datacenter
    id: 4
    public_key: eC+/cMoip5kCQmcjdd9oEuSDgMlrT4cwrq27TbDdm42CDPGRpa0OWDqvAb7qiA7ijWJC27yh5kQBgbkaW+x+Kw==

links:
  - mtu: 9000
    ends:
      - {node: office, interface: 1, address: 198.18.1.1}
      - {node: firewall, interface: 1, address: 198.18.1.2}
  - mtu: 9000
    ends:
      - {node: firewall, interface: 2, address: 198.18.2.1}
      - {node: transit, interface: 1, address: 198.18.2.2}
  - mtu: 9000
    udp_port: 7253
    ends:
      - {node: transit, interface: 2, address: 198.18.3.1}
      - {node: datacenter, interface: 1, address: 198.18.3.2}
  - mtu: 9000
    encapsulation: udp
    ends:
      - {node: office, interface: 2, address: 198.18.4.1}
      - {node: transit, interface: 3, address: 198.18.4.2}

# Three sites in a full mesh over two routers, in five processes. All traffic from and to the data
# center crosses a firewall. Start it with: scripts/netlab up --topology three-sites.yaml
#
#   office ---+
#             r2 --- r1 --- datacenter
#   branch ---+      |
#                 firewall
version: 1
protocol: opt-ext

# Each site has a gateway and a host. The first has 10.1.0.0/24 and 2001:db8:1::/64, and so on.
sites: [office, branch, datacenter]
routers: [r1, r2]
links:
  - [office, r2]
  - [branch, r2]
  - [r2, r1]
  - [r1, datacenter]

# r1 proves only those packets that come back from the Linux router in the namespace pv-firewall.
firewalls: [r1]

# Each pair of sites gets a path by the shortest route, which carries both directions.
paths: mesh

# SPDX-License-Identifier: BSD-3-Clause

net_sources = files(
  'announce.c',
  'discovery.c',
  'gateway.c',
  'icmp.c',
  'inet.c',
  'lan.c',
  'link_icmp.c',
  'local_stack.c',
  'mld.c',
  'mss.c',
  'neighbors.c',
  'port.c',
  'refusals.c',
  'routes.c',
  'slices.c',
  'underlay.c',
)

# SPDX-License-Identifier: BSD-3-Clause

dataplane_inc = [control_inc, include_directories('.')]
dataplane_deps = [pathval_dep, libdpdk, libpcap, cc.find_library('rte_net_ring')]

dataplane_lib = static_library(
  'pv_dataplane',
  files(
    'background.c',
    'capture_reader.c',
    'capture_writer.c',
    'discovery.c',
    'eal.c',
    'ethdev.c',
    'gateway.c',
    'host.c',
    'icmp.c',
    'inet.c',
    'lan.c',
    'loop.c',
    'loop_setup.c',
    'mss.c',
    'neighbors.c',
    'port.c',
    'ring_port.c',
    'routes.c',
    'run_capture.c',
    'run_live.c',
    'stats.c',
    'underlay.c',
  ),
  include_directories: dataplane_inc,
  dependencies: dataplane_deps,
)
dataplane_dep = declare_dependency(
  link_with: dataplane_lib,
  include_directories: dataplane_inc,
  dependencies: dataplane_deps,
)

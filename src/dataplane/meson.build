# SPDX-License-Identifier: BSD-3-Clause

dataplane_inc = [control_inc, include_directories('.')]
dataplane_deps = [pathval_dep, libdpdk, libmicrohttpd, libpcap, cc.find_library('rte_net_ring')]

dataplane_lib = static_library(
  'pv_dataplane',
  files(
    'alarms.c',
    'background.c',
    'capture_reader.c',
    'capture_writer.c',
    'control_socket.c',
    'crew.c',
    'discovery.c',
    'eal.c',
    'ethdev.c',
    'gateway.c',
    'host.c',
    'icmp.c',
    'inet.c',
    'lan.c',
    'live_ports.c',
    'loop.c',
    'loop_setup.c',
    'metrics.c',
    'mss.c',
    'neighbors.c',
    'port.c',
    'ring_port.c',
    'routes.c',
    'run_capture.c',
    'run_live.c',
    'stats.c',
    'status.c',
    'telemetry.c',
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

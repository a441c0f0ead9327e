# SPDX-License-Identifier: BSD-3-Clause

dataplane_inc = [inband_inc, include_directories('.')]
dataplane_deps = [pathval_dep, libdpdk, libmicrohttpd, cc.find_library('rte_net_ring')]

# These need DPDK's headers, but none of its libraries.
frame_sources = files('discovery.c', 'icmp.c', 'inet.c', 'lan.c', 'mld.c', 'mss.c', 'underlay.c')

dataplane_lib = static_library(
  'pv_dataplane',
  frame_sources,
  files(
    'alarms.c',
    'background.c',
    'capture_reader.c',
    'capture_writer.c',
    'commands.c',
    'control_socket.c',
    'controller.c',
    'crew.c',
    'devargs.c',
    'eal.c',
    'eal_args.c',
    'ethdev.c',
    'ethdev_burst.c',
    'ethdev_events.c',
    'ethdev_probe.c',
    'gateway.c',
    'host.c',
    'host_announce.c',
    'host_setup.c',
    'kernel_port.c',
    'live_ports.c',
    'loop.c',
    'loop_change.c',
    'loop_dispatch.c',
    'loop_errands.c',
    'loop_mail.c',
    'loop_setup.c',
    'loop_trace.c',
    'metrics.c',
    'neighbors.c',
    'pmd_info.c',
    'port.c',
    'preflight_machine.c',
    'preflight_nic.c',
    'preflight_port.c',
    'publisher.c',
    'reload.c',
    'ring_port.c',
    'routes.c',
    'run_capture.c',
    'run_live.c',
    'stats.c',
    'status.c',
    'system.c',
    'telemetry.c',
    'thread.c',
  ),
  include_directories: dataplane_inc,
  dependencies: dataplane_deps,
)
dataplane_dep = declare_dependency(
  link_with: dataplane_lib,
  include_directories: dataplane_inc,
  dependencies: dataplane_deps,
)

# SPDX-License-Identifier: BSD-3-Clause

port_sources = files(
  'capture_reader.c',
  'capture_writer.c',
  'coalesce.c',
  'ethdev.c',
  'ethdev_burst.c',
  'ethdev_events.c',
  'ethdev_probe.c',
  'kernel_port.c',
  'live_pools.c',
  'live_ports.c',
  'live_watch.c',
  'offload.c',
  'packet_ring.c',
  'packet_sender.c',
  'preflight_machine.c',
  'preflight_nic.c',
  'preflight_port.c',
  'ring_port.c',
  'socket_port.c',
  'socket_settings.c',
)

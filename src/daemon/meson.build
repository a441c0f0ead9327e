# SPDX-License-Identifier: BSD-3-Clause

daemon_sources = files(
  'alarms.c',
  'commands.c',
  'control_clients.c',
  'control_socket.c',
  'controller.c',
  'metrics.c',
  'metrics_paths.c',
  'metrics_server.c',
  'refusal_log.c',
  'reloader.c',
  'run_capture.c',
  'run_live.c',
  'service_alarms.c',
  'stats.c',
  'status.c',
  'status_drain.c',
  'status_links.c',
  'status_ports.c',
  'telemetry.c',
  'watchdog.c',
)

# SPDX-License-Identifier: BSD-3-Clause

config_sources = files(
  'check_reload.c',
  'check_requirements.c',
  'idle_settings.c',
  'load.c',
  'open_node.c',
  'options.c',
  'policy.c',
  'prefix_rules.c',
  'process.c',
  'read_devices.c',
  'read_evidence.c',
  'read_ports.c',
  'read_prefixes.c',
  'read_protocols.c',
  'read_remotes.c',
  'read_service.c',
  'served.c',
  'settings.c',
)

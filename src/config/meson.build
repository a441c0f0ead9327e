# SPDX-License-Identifier: BSD-3-Clause

config_sources = files(
  'check_reload.c',
  'document.c',
  'document_load.c',
  'idle_settings.c',
  'key_file.c',
  'link.c',
  'load.c',
  'network.c',
  'open_node.c',
  'options.c',
  'path.c',
  'policy.c',
  'process.c',
  'read_devices.c',
  'read_ports.c',
  'read_protocols.c',
  'read_remotes.c',
  'read_service.c',
  'served.c',
  'settings.c',
)

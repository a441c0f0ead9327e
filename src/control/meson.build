# SPDX-License-Identifier: BSD-3-Clause

control_inc = [protocols_inc, include_directories('.')]

control_lib = static_library(
  'pv_control',
  files(
    'audit.c',
    'chain.c',
    'config.c',
    'config_node.c',
    'config_protocols.c',
    'config_wiring.c',
    'delegation.c',
    'document.c',
    'document_load.c',
    'expiry.c',
    'file.c',
    'grant.c',
    'key_file.c',
    'lab.c',
    'lab_files.c',
  'link.c',
    'network.c',
    'open.c',
    'options.c',
    'parse.c',
    'parties.c',
    'path.c',
    'policy.c',
    'provision.c',
    'secret_json.c',
    'service.c',
    'session_file.c',
    'settings.c',
  ),
  include_directories: control_inc,
  dependencies: [jansson, libsodium, libyaml],
)

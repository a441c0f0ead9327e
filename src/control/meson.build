# SPDX-License-Identifier: BSD-3-Clause

control_inc = [protocols_inc, include_directories('.')]

control_lib = static_library(
  'pv_control',
  files(
    'chain.c',
    'config.c',
    'config_wiring.c',
    'document.c',
    'document_load.c',
    'expiry.c',
    'file.c',
    'grant.c',
    'key_file.c',
    'lab.c',
    'lab_files.c',
    'network.c',
    'open.c',
    'parse.c',
    'path.c',
    'policy.c',
    'provision.c',
    'session_file.c',
    'settings.c',
  ),
  include_directories: control_inc,
  dependencies: [jansson, libsodium, libyaml],
)

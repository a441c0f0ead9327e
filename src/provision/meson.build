# SPDX-License-Identifier: BSD-3-Clause

provision_sources = files(
  'audit.c',
  'audited_paths.c',
  'delegation.c',
  'expiry.c',
  'grant.c',
  'local_nodes.c',
  'open.c',
  'provision.c',
  'return_path.c',
  'secret_json.c',
  'session_file.c',
)

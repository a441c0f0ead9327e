# SPDX-License-Identifier: BSD-3-Clause

network_sources = files(
  'key_file.c',
  'link.c',
  'network.c',
  'path.c',
  'revoked.c',
  'role.c',
)

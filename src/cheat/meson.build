# SPDX-License-Identifier: BSD-3-Clause

cheat_sources = files(
  'attacks.c',
  'collusion.c',
  'edits.c',
  'forgeries.c',
  'impersonate.c',
  'impersonate_atomos.c',
  'in_transit.c',
  'lies.c',
)

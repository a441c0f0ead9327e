# SPDX-License-Identifier: BSD-3-Clause

lab_sources = files(
  'lab.c',
  'lab_files.c',
  'lab_nodes.c',
  'lab_print.c',
  'topology.c',
  'wiring.c',
)

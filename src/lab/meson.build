# SPDX-License-Identifier: BSD-3-Clause

lab_sources = files(
  'lab.c',
  'lab_files.c',
  'lab_nodes.c',
  'lab_print.c',
  'read_graph.c',
  'read_paths.c',
  'shortest_path.c',
  'sizes.c',
  'topology.c',
  'topology_read.c',
  'wiring.c',
)

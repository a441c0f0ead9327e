# SPDX-License-Identifier: BSD-3-Clause

scenario_sources = files(
  'csv_read.c',
  'fault.c',
  'graph_file.c',
  'graph_repair.c',
  'graph_text.c',
  'label.c',
  'map.c',
  'map_edges.c',
  'map_links.c',
  'map_load.c',
  'map_matrix.c',
  'map_names.c',
  'map_paths.c',
  'map_route.c',
  'option_list.c',
  'random.c',
  'traffic.c',
  'traffic_capture.c',
)

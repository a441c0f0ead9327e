# SPDX-License-Identifier: BSD-3-Clause

trafficgen_parts += static_library(
  'pv_bench',
  files('bench.c', 'bench_ring.c', 'command.c'),
  include_directories: trafficgen_inc,
  dependencies: apps_dep,
)

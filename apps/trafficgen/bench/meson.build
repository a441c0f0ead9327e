# SPDX-License-Identifier: BSD-3-Clause

trafficgen_parts += static_library(
  'pv_bench',
  files(
    'arguments.c',
    'bench.c',
    'command.c',
    'exchange.c',
    'json.c',
    'lane.c',
    'machine.c',
    'proof.c',
    'ring.c',
    'round.c',
    'tally.c',
    'team.c',
    'text.c',
  ),
  include_directories: trafficgen_inc,
  dependencies: apps_dep,
)

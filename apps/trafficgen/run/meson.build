# SPDX-License-Identifier: BSD-3-Clause

trafficgen_parts += static_library(
  'pv_run',
  files(
    'arguments.c',
    'command.c',
    'device.c',
    'links.c',
    'nodes.c',
    'output.c',
    'plan.c',
    'round.c',
    'search.c',
    'stats.c',
    'tempdir.c',
    'trial.c',
    'verify.c',
  ),
  dependencies: [apps_dep, cc.find_library('m')],
)

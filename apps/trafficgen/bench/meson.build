# SPDX-License-Identifier: BSD-3-Clause

ipsec_mb = cc.find_library(
  'IPSec_MB',
  has_headers: 'intel-ipsec-mb.h',
  required: get_option('ipsec_mb'),
)

trafficgen_parts += static_library(
  'pv_bench',
  files(
    'arguments.c',
    'baselines_libraries.c',
    'baselines_node.c',
    'bench.c',
    'command.c',
    'exchange.c',
    'json.c',
    'lane.c',
    'library_ipsec_mb.c',
    'library_openssl.c',
    'library_pathval.c',
    'machine.c',
    'plain.c',
    'pool.c',
    'proof.c',
    'ring.c',
    'round.c',
    'tally.c',
    'team.c',
    'text.c',
  ),
  include_directories: trafficgen_inc,
  c_args: ipsec_mb.found() ? '-DPV_HAVE_IPSEC_MB' : [],
  dependencies: [apps_dep, ipsec_mb],
)

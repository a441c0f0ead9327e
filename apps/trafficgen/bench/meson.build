# SPDX-License-Identifier: BSD-3-Clause

ipsec_mb = cc.find_library(
  'IPSec_MB',
  has_headers: 'intel-ipsec-mb.h',
  required: get_option('ipsec_mb'),
)
# Its interface changes between releases, so it counts as there only if our use of it builds.
has_ipsec_mb = ipsec_mb.found() and cc.links(
  '''
  #include "apps/trafficgen/bench/library_ipsec_mb.c"
  void pv_error_set(struct pv_error *error, const char *format, ...) {}
  int main(void) { return bench_ipsec_mb.open(NULL, NULL); }
  ''',
  name: 'the benchmark of intel-ipsec-mb',
  args: ['-D_GNU_SOURCE', '-DPV_HAVE_IPSEC_MB', '-Werror', get_option('c_args')],
  include_directories: inc,
  dependencies: ipsec_mb,
)
assert(
  has_ipsec_mb or not get_option('ipsec_mb').enabled(),
  'the benchmark does not build with this intel-ipsec-mb; leave out -Dipsec_mb=enabled',
)

trafficgen_parts += static_library(
  'pv_bench',
  files(
    'arguments.c',
    'baselines_libraries.c',
    'baselines_node.c',
    'bench.c',
    'command.c',
    'core.c',
    'counters.c',
    'exchange.c',
    'json.c',
    'library_ipsec_mb.c',
    'library_openssl.c',
    'library_pathval.c',
    'machine.c',
    'plain.c',
    'pool.c',
    'ring.c',
    'round.c',
    'runner.c',
    'samples.c',
    'subtasks.c',
    'text.c',
  ),
  c_args: has_ipsec_mb ? '-DPV_HAVE_IPSEC_MB' : [],
  dependencies: [apps_dep, has_ipsec_mb ? ipsec_mb : []],
)

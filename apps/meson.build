# SPDX-License-Identifier: BSD-3-Clause

# What the programs share without DPDK.
cli_dep = declare_dependency(
  link_with: static_library('pv_cli', 'common/cli.c', dependencies: pathval_dep),
  dependencies: pathval_dep,
)

apps_dep = declare_dependency(
  link_with: static_library(
    'pv_apps',
    files(
      'common/audit_rotation.c',
      'common/forgery.c',
      'common/node_main.c',
      'common/report.c',
      'common/sample.c',
      'common/warnings.c',
    ),
    dependencies: dataplane_dep,
  ),
  dependencies: [cli_dep, dataplane_dep],
)

subdir('trafficgen')
app_libraries = {'pv-trafficgen': trafficgen_parts}

sim_app_sources = files('sim/arguments.c', 'sim/main.c', 'sim/tables.c', 'sim/text.c')

app_sources = {
  'pv-source': files('source/main.c'),
  'pv-router': files('router/main.c'),
  'pv-destination': files('destination/main.c'),
  'pv-trafficgen': files('trafficgen/main.c'),
  'pvctl': files(
    'pvctl/audit.c',
    'pvctl/check.c',
    'pvctl/client.c',
    'pvctl/delegate.c',
    'pvctl/demo.c',
    'pvctl/demo_path.c',
    'pvctl/dissect.c',
    'pvctl/drain.c',
    'pvctl/fetch_keys.c',
    'pvctl/inspect.c',
    'pvctl/keygen.c',
    'pvctl/lab.c',
    'pvctl/locate.c',
    'pvctl/main.c',
    'pvctl/obstacles.c',
    'pvctl/protocols.c',
    'pvctl/provision.c',
    'pvctl/reload.c',
    'pvctl/report.c',
    'pvctl/stats.c',
    'pvctl/status.c',
    'pvctl/trace.c',
  ),
}

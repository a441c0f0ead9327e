# SPDX-License-Identifier: BSD-3-Clause

apps_dep = declare_dependency(
  link_with: static_library(
    'pv_apps',
    files(
      'common/audit_keeper.c',
      'common/cli.c',
      'common/node_main.c',
      'common/report.c',
      'common/sample.c',
      'common/warnings.c',
    ),
    dependencies: dataplane_dep,
  ),
  dependencies: dataplane_dep,
)

subdir('trafficgen')
app_libraries = {'pv-trafficgen': trafficgen_parts}

app_sources = {
  'pv-source': files('source/main.c'),
  'pv-router': files('router/main.c'),
  'pv-destination': files('destination/main.c'),
  'pv-trafficgen': files('trafficgen/main.c'),
  'pvctl': files(
    'pvctl/audit.c',
    'pvctl/check.c',
    'pvctl/delegate.c',
    'pvctl/demo.c',
    'pvctl/demo_path.c',
    'pvctl/dissect.c',
    'pvctl/fetch_keys.c',
    'pvctl/inspect.c',
    'pvctl/keygen.c',
    'pvctl/lab.c',
    'pvctl/locate.c',
    'pvctl/main.c',
    'pvctl/obstacles.c',
    'pvctl/protocols.c',
    'pvctl/provision.c',
    'pvctl/report.c',
    'pvctl/watch.c',
  ),
}

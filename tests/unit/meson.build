# SPDX-License-Identifier: BSD-3-Clause

unit_deps = [pathval_dep, cmocka, dependency('threads')]
rig = static_library(
  'rig',
  files('support/rig.c', 'support/seeded_keys.c', 'support/sim.c', 'support/stream.c'),
  dependencies: unit_deps,
)
trial = declare_dependency(
  link_with: static_library(
    'trial',
    'support/trial.c',
    link_with: rig,
    dependencies: unit_deps + cheat_dep,
  ),
  compile_args: '-DPROTOCOLS_PAGE="@0@"'.format(meson.project_source_root() / 'docs/first-steps/protocols.md'),
  dependencies: cheat_dep,
)

# The tests of each area, which is a folder here and a suite of meson's.
areas = {
  'util': ['parse'],
  'crypto': ['aes', 'sha'],
  'core': ['confirmations', 'key_cache', 'library', 'pipeline', 'replay', 'snapshots', 'stalls', 'time'],
  'protocols': [
    'atomos',
    'atomos_format',
    'atomos_joint',
    'binding',
    'epic',
    'epic_format',
    'faults',
    'icing',
    'icing_errors',
    'icing_format',
    'loops',
    'opt',
    'opt_format',
    'symphony',
    'symphony_format',
    'symphony_loss',
    'symphony_shortcuts',
  ],
  'inband': ['clock_steps', 'drain', 'health', 'link_watch', 'probes', 'revocation', 'setup', 'setup_abuse', 'setup_cost', 'setup_versions'],
  'live': ['embedded', 'roles', 'threads', 'updates'],
  'evidence': ['evidence'],
  'locate': ['locate'],
  'cheat': ['cheating', 'setup_forgery'],
  'dataplane': ['chained_mbufs', 'frames', 'gateway', 'local_stack', 'next_hops', 'prefix_rules', 'routes', 'underlay'],
  'service': ['service', 'waiting'],
  'ports': ['offload'],
}

gateway_rig = declare_dependency(sources: 'support/gateway_rig.c')

# What an area, or one test, needs beside the rig.
needs = {
  'cheat': trial,
  'embedded': declare_dependency(sources: 'support/embedded_net.c'),
  'gateway': gateway_rig,
  'next_hops': gateway_rig,
  'locate': cheat_dep,
  'dataplane': dataplane_dep,
  'ports': dataplane_dep,
  'service': dataplane_dep,
  'revocation': declare_dependency(
    compile_args: '-DTHREAT_MODEL_PAGE="@0@"'.format(meson.project_source_root() / 'docs/reference/threat-model.md'),
  ),
  'snapshots': declare_dependency(link_args: '-Wl,--wrap=pv_session_table_add'),
  'stalls': declare_dependency(sources: 'support/stall.c', link_args: '-Wl,--wrap=pv_region_reserve'),
  'symphony_loss': cc.find_library('m', required: false),
}

if igraph.found()
  areas += {'sim': ['events', 'graphs', 'map', 'traffic']}
  needs += {
    'sim': declare_dependency(
      link_with: static_library('inputs', 'support/inputs.c', dependencies: unit_deps + sim_dep),
      dependencies: sim_dep,
    ),
  }
endif

# These simulate minutes of a network, and run only in the optimized build.
long_tests = ['clock_steps', 'health', 'setup']

foreach area, names : areas
  foreach name : names
    test(
      name,
      executable(
        'test_' + name,
        '@0@/test_@1@.c'.format(area, name),
        link_with: rig,
        dependencies: [unit_deps, needs.get(area, []), needs.get(name, [])],
      ),
      suite: name in long_tests ? [area, 'long'] : area,
      protocol: 'tap',
      env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
      timeout: 300,
      priority: name == 'faults' ? 1 : 0, # the slowest starts first
    )
  endforeach
endforeach

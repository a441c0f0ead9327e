# SPDX-License-Identifier: BSD-3-Clause

unit_deps = [pathval_dep, cmocka, dependency('threads')]
rig = static_library('rig', 'rig.c', 'stream.c', 'town.c', dependencies: unit_deps)

trial = declare_dependency(
  link_with: static_library('trial', 'trial.c', link_with: rig, dependencies: unit_deps + cheat_dep),
  compile_args: '-DPROTOCOLS_PAGE="@0@"'.format(meson.project_source_root() / 'docs/protocols.md'),
  dependencies: cheat_dep,
)

# The last value is what a test needs beside libpathval.
units = {
  'aes': [],
  'atomos': [],
  'atomos_format': [],
  'binding': [],
  'chains': [dataplane_dep],
  'changes': [],
  'cheating': [trial],
  'confirmations': [],
  'epic': [],
  'epic_format': [],
  'faults': [],
  'frames': [dataplane_dep],
  'host': [dataplane_dep],
  'icing': [],
  'icing_errors': [],
  'icing_format': [],
  'library': [],
  'loops': [],
  'opt': [],
  'opt_format': [],
  'parse': [],
  'pipeline': [],
  'probes': [],
  'replay': [],
  'revisions': [declare_dependency(link_args: '-Wl,--wrap=pv_session_table_add')],
  'setup': [],
  'setup_abuse': [],
  'setup_forgery': [trial],
  'setup_versions': [],
  'sha': [],
  'stalls': [declare_dependency(sources: 'stall.c', link_args: '-Wl,--wrap=pv_region_new')],
  'symphony': [],
  'symphony_format': [],
  'symphony_loss': [cc.find_library('m', required: false)],
  'threads': [],
  'time': [],
}
foreach name, extra : units
  program = executable(
    'test_' + name,
    'test_@0@.c'.format(name),
    link_with: rig,
    dependencies: unit_deps + extra,
  )
  test(
    name,
    program,
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    timeout: 300,
    priority: name == 'faults' ? 1 : 0, # the slowest starts first
  )
endforeach

# SPDX-License-Identifier: BSD-3-Clause

# What -Dextra_protocols would make of the guide's example, without a second build. The linker takes
# this longer list for libpathval's, and all else is the very code of the shipped programs.
scanned = run_command(scan_protocol, meson.current_source_dir() / 'ppm', check: true).stdout()
protocol_sources = files(scanned.split('\n\n')[0].split('\n'))
foreach table : scanned.split('\n\n')[1].split()
  if table in protocol_tables
    subdir_done() # the build has the example already
  endif
  protocol_tables += table
endforeach

longer_list = static_library(
  'longer_list',
  protocol_list,
  protocol_sources,
  c_args: '-DPV_PROTOCOL_TABLES(X)=X(@0@)'.format(') X('.join(protocol_tables)),
  include_directories: inc,
  dependencies: library_deps,
).extract_all_objects(recursive: false)

test(
  'guide',
  executable(
    'test_guide',
    'test_guide.c',
    objects: longer_list,
    link_with: rig,
    dependencies: unit_deps,
  ),
  suite: 'protocols',
  protocol: 'tap',
  env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
)

# For tests/e2e/manual/test_guide.py. They are linked again, but neither compiled again nor installed.
foreach program : programs
  executable(
    program.name(),
    objects: [longer_list, program.extract_all_objects(recursive: false)],
    link_with: app_libraries.get(program.name(), []),
    dependencies: program.name() == 'pv-sim' ? [cli_dep, sim_dep] : apps_dep,
  )
endforeach

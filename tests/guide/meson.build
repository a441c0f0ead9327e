# SPDX-License-Identifier: BSD-3-Clause

# The list of protocols with one more line, as docs/internals/adding-a-protocol.md has it. The linker takes
# this list for libpathval's, and all else is the very code of the shipped programs.
protocol_sources = []
subdir('hopmac')

longer_list = static_library(
  'longer_list',
  protocol_list,
  protocol_sources,
  c_args: '-DPV_PROTOCOL_TABLES(X)=X(@0@)'.format(') X('.join(protocol_tables)),
  include_directories: inc,
  dependencies: libsodium,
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
    dependencies: apps_dep,
  )
endforeach

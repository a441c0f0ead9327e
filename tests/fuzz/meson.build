# SPDX-License-Identifier: BSD-3-Clause

fuzz_sources = files(
  'captures.c',
  'configuration.c',
  'control.c',
  'control_forger.c',
  'frames.c',
  'fuzz.c',
  'packets.c',
  'stored.c',
)
fuzz_deps = declare_dependency(
  compile_args: '-DFUZZ_EXAMPLES="@0@"'.format(meson.project_source_root() / 'configs'),
  link_with: rig,
  dependencies: [unit_deps, libdpdk.partial_dependency(compile_args: true, includes: true)],
)

if get_option('fuzz')
  # These need DPDK's headers, but none of its libraries.
  frame_sources = []
  foreach name : ['discovery', 'icmp', 'inet', 'lan', 'link_icmp', 'mld', 'mss', 'refusals', 'underlay']
    frame_sources += files('../../src/dataplane/net' / name + '.c')
  endforeach
  executable(
    'pv-fuzz',
    fuzz_sources,
    frame_sources,
    '../../apps/pvctl/dissect.c',
    dependencies: fuzz_deps,
    link_args: [
      '-fsanitize=fuzzer',
      '-Wl,--wrap=pv_file_read,--wrap=pv_region_new,--wrap=pv_region_free',
      '-Wl,--wrap=pv_region_reserve',
    ],
  )
else
  # This only tells clang-tidy and editors how the files are compiled.
  static_library('fuzz', fuzz_sources, dependencies: fuzz_deps, build_by_default: false)
endif

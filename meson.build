# SPDX-License-Identifier: BSD-3-Clause

project(
  'pathval',
  'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=release', 'debug=true', 'warning_level=2'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPV_VERSION="@0@"'.format(meson.project_version()),
  # Wire structs are laid over packet bytes.
  '-fno-strict-aliasing',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-fstack-protector-strong',
    # The layers are built once, for the programs and for the shared library.
    '-fno-semantic-interposition',
  ),
  language: 'c',
)

if get_option('fuzz')
  add_project_arguments(
    '-fsanitize=fuzzer-no-link',
    '-fsanitize-coverage-ignorelist=' + meson.project_source_root() / 'tests/fuzz/no-coverage.txt',
    '-fno-sanitize-recover=all',
    '-gline-tables-only',
    language: 'c',
  )
endif

igraph = dependency('igraph', version: '>= 0.10', required: get_option('simulator'), include_type: 'system')
jansson = dependency('jansson')
libcrypto = dependency('libcrypto', version: '>= 3.0')
libdpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
libmicrohttpd = dependency('libmicrohttpd', include_type: 'system')
libsodium = dependency('libsodium')
libyaml = dependency('yaml-0.1')
zlib = dependency('zlib')

# An include names its folder, as in "core/replay.h" or "protocols/list.h". Each folder may use only
# those before it in this list, which scripts/layers checks.
public_inc = include_directories('include')
inc = [public_inc, include_directories('src', '.')]
foreach folder : [
  'src/util',
  'src/crypto',
  'src/core',
  'protocols',
  'src/yaml',
  'src/network',
  'src/config',
  'src/provision',
  'src/inband',
  'src/locate',
  'src/live',
  'src/evidence',
  'src/capture',
  'src/lab',
  'src/scenario',
  'src/cheat',
  'src/sim',
  'src/dataplane/net',
  'src/dataplane/service',
  'src/dataplane/eal',
  'src/dataplane/port',
  'src/dataplane/worker',
  'src/daemon',
]
  subdir(folder)
endforeach

# What libpathval is made of. The programs and the tests reach behind its public interface, so they
# link it statically.
library_deps = [jansson, libcrypto, libsodium, libyaml]
if get_option('extra_protocols').length() != 0
  library_deps += cc.find_library('m')
endif
library_lib = static_library(
  'pv_library',
  util_sources + crypto_sources + core_sources + yaml_sources + network_sources,
  config_sources + provision_sources + inband_sources + locate_sources + live_sources,
  link_whole: [crypto_kernels, protocols_lib],
  include_directories: inc,
  dependencies: library_deps,
)

# No program is built with a protocol from outside whose table is incomplete or clashes.
protocols_checked = []
if get_option('extra_protocols').length() != 0 and meson.can_run_host_binaries()
  protocols_checked = custom_target(
    output: 'protocols_checked.h',
    command: executable(
      'check_protocols',
      'apps/check_protocols/main.c',
      link_with: library_lib,
      include_directories: inc,
      dependencies: library_deps,
    ),
    capture: true,
  )
endif

# The library, and all else that needs no DPDK.
pathval_dep = declare_dependency(
  sources: protocols_checked,
  link_with: static_library(
    'pv_base',
    evidence_sources + lab_sources + capture_sources,
    link_with: library_lib,
    include_directories: inc,
    dependencies: library_deps + zlib,
  ),
  include_directories: inc,
  dependencies: library_deps + zlib,
)

# The cheating node is for tests and simulations. No program that sends packets links it.
cheat_dep = declare_dependency(
  link_with: static_library(
    'pv_cheat',
    cheat_sources,
    dependencies: pathval_dep,
    build_by_default: false,
  ),
)

if igraph.found()
  sim_deps = [cheat_dep, pathval_dep, igraph, cc.find_library('m')]
  sim_dep = declare_dependency(
    link_with: static_library('pv_sim', scenario_sources + sim_sources, dependencies: sim_deps),
    dependencies: sim_deps,
  )
endif

dataplane_deps = [pathval_dep, libdpdk, libmicrohttpd, cc.find_library('rte_net_ring')]
dataplane_dep = declare_dependency(
  link_with: static_library(
    'pv_dataplane',
    net_sources + service_sources + eal_sources + port_sources + worker_sources + daemon_sources,
    dependencies: dataplane_deps,
  ),
  dependencies: dataplane_deps,
)

subdir('apps')

# Defined here, so that they all land at the top of the build directory.
programs = []
foreach name, sources : app_sources
  programs += executable(
    name,
    sources,
    link_with: app_libraries.get(name, []),
    dependencies: apps_dep,
    install: true,
  )
endforeach

if igraph.found()
  programs += executable('pv-sim', sim_app_sources, dependencies: [cli_dep, sim_dep], install: true)
endif

if not get_option('fuzz')
  symbols = meson.project_source_root() / 'src/libpathval.map'
  libpathval = shared_library(
    'pathval',
    link_whole: library_lib,
    dependencies: library_deps,
    link_args: ['-Wl,--version-script=' + symbols, '-Wl,--gc-sections'],
    link_depends: symbols,
    version: '1.1.0',
    install: true,
  )
  install_headers(
    'include/pathval/live.h',
    'include/pathval/pathval.h',
    'include/pathval/verdict.h',
    subdir: 'pathval',
  )
  # Named by flags, or pkg-config would ask for the development files of what the library links.
  import('pkgconfig').generate(
    name: 'pathval',
    description: 'Path validation on packets in memory',
    libraries: ['-L${libdir}', '-lpathval'],
  )
  foreach name : ['embed', 'embed_live']
    executable(name, 'apps/example' / name + '.c', link_with: libpathval, include_directories: public_inc)
  endforeach
  subdir('scripts/packaging')
endif

subdir('tests')

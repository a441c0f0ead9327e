# SPDX-License-Identifier: BSD-3-Clause

project(
  'pathval',
  'c',
  version: '0.1.0',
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

jansson = dependency('jansson')
libcrypto = dependency('libcrypto', version: '>= 3.0')
libdpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
libmicrohttpd = dependency('libmicrohttpd', include_type: 'system')
libsodium = dependency('libsodium')
libyaml = dependency('yaml-0.1')
zlib = dependency('zlib')

# Each layer gets the include paths of the layers below it and no others.
public_inc = include_directories('include')
subdir('src/crypto')
subdir('src/core')
subdir('protocols')
subdir('src/control')
subdir('src/inband')

layers = [crypto_lib, core_lib, protocols_lib, control_lib, inband_lib]
layers_deps = [jansson, libcrypto, libsodium, libyaml, zlib]

# The programs and the tests reach behind the public interface, so they link the layers statically.
pathval_dep = declare_dependency(
  link_with: static_library('pathval', link_whole: layers),
  include_directories: inband_inc,
  dependencies: layers_deps,
)

subdir('src/cheat')
subdir('src/dataplane')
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

if not get_option('fuzz')
  symbols = meson.project_source_root() / 'src/libpathval.map'
  libpathval = shared_library(
    'pathval',
    link_whole: layers,
    dependencies: layers_deps,
    link_args: '-Wl,--version-script=' + symbols,
    link_depends: symbols,
    version: '1.0.0',
    install: true,
  )
  install_headers('include/pathval/pathval.h', 'include/pathval/verdict.h', subdir: 'pathval')
  # Named by flags, or pkg-config would ask for the development files of what the library links.
  import('pkgconfig').generate(
    name: 'pathval',
    description: 'Path validation on packets in memory',
    libraries: ['-L${libdir}', '-lpathval'],
  )
  executable('embed', 'apps/example/embed.c', link_with: libpathval, include_directories: public_inc)
  subdir('scripts/packaging')
endif

subdir('tests')

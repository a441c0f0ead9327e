# SPDX-License-Identifier: BSD-3-Clause

# No installed program links this. It reads the protocols' wire formats, as an attacker would.
cheat_dep = declare_dependency(
  link_with: static_library(
    'pv_cheat',
    files('attacks.c', 'cheat.c', 'edits.c', 'forgeries.c', 'impersonate.c', 'impersonate_atomos.c'),
    include_directories: inband_inc,
    dependencies: layers_deps,
    build_by_default: false,
  ),
  include_directories: include_directories('.'),
)

# SPDX-License-Identifier: BSD-3-Clause

protocol_sources = files('list.c')
subdir('atomos')
subdir('epic')
subdir('icing')
subdir('opt')
subdir('symphony')

# The list's header is all that the layers above see of this folder.
protocols_inc = [core_inc, include_directories('.')]

protocols_lib = static_library(
  'pv_protocols',
  protocol_sources,
  include_directories: protocols_inc,
  dependencies: [libcrypto, libsodium],
)

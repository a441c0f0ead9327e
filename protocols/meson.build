# SPDX-License-Identifier: BSD-3-Clause

protocol_tables = []
protocol_sources = []

# The one list of protocols, in the order of the documentation. See docs/adding-a-protocol.md.
subdir('epic')
subdir('opt')
subdir('icing')
subdir('symphony')
subdir('atomos')

# The list's header is all that the layers above see of this folder.
protocols_inc = [core_inc, include_directories('.')]
protocol_list = files('list.c')

protocols_lib = static_library(
  'pv_protocols',
  protocol_list,
  protocol_sources,
  c_args: '-DPV_PROTOCOL_TABLES(X)=X(@0@)'.format(') X('.join(protocol_tables)),
  include_directories: protocols_inc,
  dependencies: [libcrypto, libsodium],
)

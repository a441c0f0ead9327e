# SPDX-License-Identifier: BSD-3-Clause

protocol_tables = []
protocol_sources = []

# The one list of protocols, in the order of the documentation.
# See docs/internals/adding-a-protocol.md.
subdir('epic')
subdir('opt')
subdir('icing')
subdir('symphony')
subdir('atomos')

protocol_list = files('list.c')

protocols_lib = static_library(
  'pv_protocols',
  protocol_list,
  protocol_sources,
  c_args: '-DPV_PROTOCOL_TABLES(X)=X(@0@)'.format(') X('.join(protocol_tables)),
  include_directories: inc,
  dependencies: [libcrypto, libsodium],
)

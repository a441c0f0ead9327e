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

scan_protocol = find_program('scan')
foreach folder : get_option('extra_protocols')
  scanned = run_command(scan_protocol, folder, check: false)
  if scanned.returncode() != 0
    error('extra_protocols: ' + scanned.stderr().strip())
  endif
  protocol_sources += files(scanned.stdout().split('\n\n')[0].split('\n'))
  foreach table : scanned.stdout().split('\n\n')[1].split()
    if table in protocol_tables
      error('extra_protocols: @0@: another protocol has a table called @1@; rename yours'.format(folder, table))
    endif
    protocol_tables += table
  endforeach
endforeach

protocol_list = files('list.c')

protocols_lib = static_library(
  'pv_protocols',
  protocol_list,
  'check.c',
  protocol_sources,
  c_args: '-DPV_PROTOCOL_TABLES(X)=X(@0@)'.format(') X('.join(protocol_tables)),
  include_directories: inc,
  dependencies: [jansson, libcrypto, libsodium],
)

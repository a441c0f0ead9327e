# SPDX-License-Identifier: BSD-3-Clause

protocol_tables += ['pv_symphony', 'pv_symphony_pr']
protocol_sources += files(
  'construct.c',
  'dissect.c',
  'grant.c',
  'grid.c',
  'lanes.c',
  'nested.c',
  'proofs.c',
  'reassemble.c',
  'symphony.c',
  'verify.c',
)

# SPDX-License-Identifier: BSD-3-Clause

protocol_tables += ['pv_icing']
protocol_sources += files(
  'consent.c',
  'dissect.c',
  'errors.c',
  'grant.c',
  'icing.c',
  'paths.c',
  'pop_keys.c',
  'retry.c',
  'source.c',
  'verify.c',
)

# SPDX-License-Identifier: BSD-3-Clause

protocol_tables += ['pv_opt', 'pv_opt_ext', 'pv_opt_origin', 'pv_opt_trace', 'pv_opt_retro']
protocol_sources += files(
  'audit.c',
  'destination.c',
  'dissect.c',
  'grant.c',
  'macs.c',
  'opt.c',
  'router.c',
  'source.c',
)

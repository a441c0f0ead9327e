# SPDX-License-Identifier: BSD-3-Clause

eal_sources = files(
  'devargs.c',
  'eal.c',
  'eal_args.c',
  'eal_log.c',
  'pmd_info.c',
  'system.c',
)

# SPDX-License-Identifier: BSD-3-Clause

protocol_tables += ['pv_atomos', 'pv_atomos_sas']
protocol_sources += files(
  'atomos.c',
  'dissect.c',
  'grant.c',
  'group.c',
  'pacer.c',
  'packets.c',
  'pairs.c',
  'powers.c',
  'primes.c',
  'product.c',
  'published.c',
  'rsa.c',
  'sas.c',
)

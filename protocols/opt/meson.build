# SPDX-License-Identifier: BSD-3-Clause

protocol_sources += files(
  'destination.c',
  'dissect.c',
  'grant.c',
  'opt.c',
  'router.c',
  'source.c',
  'walk.c',
)

# SPDX-License-Identifier: BSD-3-Clause

service_sources = files(
  'extent.c',
  'screen.c',
  'service.c',
  'sides.c',
  'waiting.c',
)

# SPDX-License-Identifier: BSD-3-Clause

service_sources = files(
  'byte_range.c',
  'classify.c',
  'service.c',
  'sides.c',
  'waiting.c',
)

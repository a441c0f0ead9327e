# SPDX-License-Identifier: BSD-3-Clause

util_sources = files(
  'error.c',
  'file.c',
  'guarded_map.c',
  'memory.c',
  'nearest.c',
  'parse.c',
  'set_cache.c',
  'thread.c',
)

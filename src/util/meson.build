# SPDX-License-Identifier: BSD-3-Clause

util_sources = files(
  'csv.c',
  'error.c',
  'file.c',
  'files.c',
  'guarded_map.c',
  'latency.c',
  'memory.c',
  'nearest.c',
  'parse.c',
  'set_cache.c',
  'thread.c',
)

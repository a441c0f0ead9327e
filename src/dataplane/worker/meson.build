# SPDX-License-Identifier: BSD-3-Clause

worker_sources = files(
  'handoff.c',
  'links.c',
  'loop.c',
  'punt.c',
  'rx.c',
  'trace.c',
  'tx.c',
)

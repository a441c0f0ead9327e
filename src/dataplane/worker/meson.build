# SPDX-License-Identifier: BSD-3-Clause

worker_sources = files(
  'divert.c',
  'handoff.c',
  'links.c',
  'loop.c',
  'meter.c',
  'punt.c',
  'rx.c',
  'trace.c',
  'tx.c',
)

# SPDX-License-Identifier: BSD-3-Clause

worker_sources = files(
  'crew.c',
  'loop.c',
  'loop_change.c',
  'loop_dispatch.c',
  'loop_errands.c',
  'loop_mail.c',
  'loop_setup.c',
  'loop_trace.c',
)

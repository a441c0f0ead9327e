# SPDX-License-Identifier: BSD-3-Clause

live_sources = files(
  'embedded.c',
  'embedded_config.c',
  'inspect.c',
  'live_node.c',
  'live_worker.c',
  'outbox.c',
)

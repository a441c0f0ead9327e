# SPDX-License-Identifier: BSD-3-Clause

inband_sources = files(
  'admission.c',
  'agent.c',
  'charter.c',
  'context.c',
  'exchange.c',
  'failover.c',
  'message.c',
  'path_state.c',
  'piece.c',
  'probe.c',
  'probing.c',
  'renewal.c',
  'return_paths.c',
  'session_state.c',
  'transport.c',
)

# SPDX-License-Identifier: BSD-3-Clause

inband_sources = files(
  'admission.c',
  'agent.c',
  'agent_probes.c',
  'charter.c',
  'duplicate_filter.c',
  'exchange.c',
  'failover.c',
  'fallback.c',
  'key_fetch.c',
  'message.c',
  'path_state.c',
  'piece.c',
  'probe.c',
  'return_paths.c',
  'session_state.c',
  'transport.c',
)

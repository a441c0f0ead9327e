# SPDX-License-Identifier: BSD-3-Clause

inband_sources = files(
  'admission.c',
  'agent.c',
  'charter.c',
  'clock_step.c',
  'context.c',
  'exchange.c',
  'failover.c',
  'health.c',
  'loss.c',
  'message.c',
  'path_mtu.c',
  'path_state.c',
  'peer_health.c',
  'piece.c',
  'probe.c',
  'probing.c',
  'renewal.c',
  'return_paths.c',
  'session_state.c',
  'transport.c',
)

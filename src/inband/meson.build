# SPDX-License-Identifier: BSD-3-Clause

inband_inc = [control_inc, include_directories('.')]

inband_lib = static_library(
  'pv_inband',
  files(
    'agent.c',
    'agent_probes.c',
    'charter.c',
    'courier.c',
    'door.c',
    'exchange.c',
    'failover.c',
    'fallback.c',
    'fetch.c',
    'leases.c',
    'message.c',
    'piece.c',
    'probe.c',
    'returns.c',
    'seen.c',
    'ways.c',
  ),
  include_directories: inband_inc,
  dependencies: [jansson, libsodium],
)

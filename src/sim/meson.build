# SPDX-License-Identifier: BSD-3-Clause

sim_sources = files(
  'attribution.c',
  'channel.c',
  'cheaters.c',
  'detection.c',
  'engine.c',
  'events.c',
  'network.c',
  'observer.c',
  'report.c',
  'results.c',
  'simulation.c',
)

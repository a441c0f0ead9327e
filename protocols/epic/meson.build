# SPDX-License-Identifier: BSD-3-Clause

protocol_tables += ['pv_epic_l0', 'pv_epic_l1', 'pv_epic_l2', 'pv_epic_l3', 'pv_epic_l4']
protocol_sources += files(
  'destination.c',
  'dissect.c',
  'end_proof.c',
  'epic.c',
  'grant.c',
  'hop.c',
  'source.c',
)

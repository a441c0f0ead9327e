# SPDX-License-Identifier: BSD-3-Clause

protocol_sources += files(
  'destination.c',
  'dissect.c',
  'end_proof.c',
  'epic.c',
  'grant.c',
  'hop.c',
  'source.c',
)

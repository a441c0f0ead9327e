# SPDX-License-Identifier: BSD-3-Clause

locate_sources = files(
  'locator.c',
  'measurement.c',
  'messages.c',
  'report.c',
  'responder.c',
  'suspects.c',
)

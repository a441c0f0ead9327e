# SPDX-License-Identifier: BSD-3-Clause

evidence_sources = files(
  'coverage.c',
  'generation.c',
  'journal.c',
  'ranges.c',
  'reader.c',
  'record.c',
  'recorder.c',
  'report.c',
  'sums.c',
  'tally.c',
)

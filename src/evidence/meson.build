# SPDX-License-Identifier: BSD-3-Clause

evidence_sources = files(
  'basis.c',
  'coverage.c',
  'journal.c',
  'ranges.c',
  'reader.c',
  'record.c',
  'recorder.c',
  'report.c',
  'sums.c',
  'tally.c',
)

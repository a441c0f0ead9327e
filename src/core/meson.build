# SPDX-License-Identifier: BSD-3-Clause

core_inc = [public_inc, crypto_inc, include_directories('.')]

core_lib = static_library(
  'pv_core',
  files(
    'audit_log.c',
    'backends.c',
    'epoch.c',
    'fail.c',
    'ledger.c',
    'memo.c',
    'nearest.c',
    'node.c',
    'payload_check.c',
    'pipeline.c',
    'receipts.c',
    'refit.c',
    'region.c',
    'replay.c',
    'revision.c',
    'session.c',
    'session_copy.c',
    'session_key.c',
    'session_table.c',
    'terms.c',
    'verdict.c',
    'worker.c',
  ),
  include_directories: core_inc,
  dependencies: libsodium,
)

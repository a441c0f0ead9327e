# SPDX-License-Identifier: BSD-3-Clause

core_sources = files(
  'audit_file.c',
  'audit_log.c',
  'confirm_sender.c',
  'confirm_store.c',
  'epoch.c',
  'key_cache.c',
  'node.c',
  'node_update.c',
  'payload_check.c',
  'pipeline.c',
  'remaining.c',
  'replay.c',
  'session.c',
  'session_copy.c',
  'session_id.c',
  'session_key.c',
  'session_table.c',
  'verdict.c',
  'worker_lifecycle.c',
  'worker_update.c',
)

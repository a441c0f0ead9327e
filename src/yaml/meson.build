# SPDX-License-Identifier: BSD-3-Clause

yaml_sources = files(
  'document.c',
  'document_load.c',
  'text_digest.c',
)

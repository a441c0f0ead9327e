# SPDX-License-Identifier: BSD-3-Clause

capture_sources = files('capture_file.c', 'gzip_stream.c', 'link_type.c', 'pace.c')

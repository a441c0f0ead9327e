# SPDX-License-Identifier: BSD-3-Clause

live_sources = files('live_node.c', 'live_worker.c')

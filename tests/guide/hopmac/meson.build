# SPDX-License-Identifier: BSD-3-Clause

protocol_tables += ['pv_hopmac']
protocol_sources += files('hopmac.c')

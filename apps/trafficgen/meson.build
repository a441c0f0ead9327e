# SPDX-License-Identifier: BSD-3-Clause

trafficgen_inc = include_directories('.')
trafficgen_parts = []
subdir('bench')
subdir('run')

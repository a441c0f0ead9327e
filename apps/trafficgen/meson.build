# SPDX-License-Identifier: BSD-3-Clause

trafficgen_parts = []
subdir('bench')
subdir('run')

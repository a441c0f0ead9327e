# SPDX-License-Identifier: BSD-3-Clause

sim_sources = files(
  'random.c',
)

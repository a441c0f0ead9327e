# SPDX-License-Identifier: BSD-3-Clause

shared_module(
  'faulty_nic',
  'faulty_nic.c',
  dependencies: [libdpdk, cc.find_library('dl', required: false)],
  build_by_default: not get_option('fuzz'),
)

# SPDX-License-Identifier: BSD-3-Clause

# The libraries that the end-to-end tests preload to make cores and NICs misbehave.
foreach name : ['faulty_cores', 'faulty_nic']
  shared_module(
    name,
    name + '.c',
    dependencies: [libdpdk, cc.find_library('dl', required: false)],
    build_by_default: not get_option('fuzz'),
  )
endforeach

# SPDX-License-Identifier: BSD-3-Clause

crypto_kernels = []

# Unrolled and with every check inline, these would take two thirds of the fuzzers' build.
kernel_args = []
if get_option('fuzz')
  kernel_args = ['-fno-sanitize=undefined', '-mllvm', '-asan-instrumentation-with-call-threshold=0']
endif

# Instruction-set flags stay on these files, so the build runs on any CPU of its family.
kernels = {
  'x86_64': {
    'aes_ni': ['-maes', '-mssse3'],
    'aes_vaes': ['-maes', '-mvaes', '-mavx2'],
    'aes_vaes512': ['-maes', '-mvaes', '-mavx512f', '-mavx512bw'],
    'sha_avx2': ['-mavx2'],
    'sha_avx512': ['-mavx512f', '-mavx512bw'],
    'sha_mixed': ['-mpopcnt'],
    'sha_ni': ['-msha', '-mavx'],
  },
  'aarch64': {
    'aes_armv8': ['-march=armv8-a+crypto'],
    'sha_armv8': ['-march=armv8-a+crypto'],
  },
}
foreach kernel, flags : kernels.get(host_machine.cpu_family(), {})
  crypto_kernels += static_library(
    kernel,
    kernel + '.c',
    c_args: flags + kernel_args,
    include_directories: inc,
  )
endforeach

crypto_sources = files('aes.c', 'aes_portable.c', 'sha.c', 'sha_portable.c')
crypto_sources += files('backends.c', 'cpu.c', 'identity.c', 'rng.c')

/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells whether this CPU and its operating system can run each back end. */
#pragma once

#include <stdbool.h>

#ifdef __x86_64__
bool pv_cpu_has_aesni(void);
bool pv_cpu_has_avx2(void);
bool pv_cpu_has_avx512(void);
bool pv_cpu_has_vaes(void);
bool pv_cpu_has_vaes512(void);
bool pv_cpu_is_zen5_or_later(void);
#elif defined(__aarch64__)
bool pv_cpu_has_aes(void);
#endif
/* Returns whether the CPU has instructions for SHA-256 and, on x86, AVX as well. */
bool pv_cpu_has_sha(void);

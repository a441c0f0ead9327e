/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Detects CPU features. This file is built without extra instruction-set flags, so that it is safe
 * to run on every CPU.
 */
#include "crypto/cpu.h"

#ifdef __x86_64__
#include <cpuid.h>

/* Returns whether the CPU has AES-NI, and also SSSE3 for the kernels' shuffles. */
bool pv_cpu_has_aesni(void)
{
	return __builtin_cpu_supports("aes") && __builtin_cpu_supports("ssse3");
}

/*
 * Returns whether AVX2 is usable. The built-in also asks whether the kernel saves the wide
 * registers.
 */
bool pv_cpu_has_avx2(void)
{
	return __builtin_cpu_supports("avx2");
}

/* Returns whether both AVX-512F and AVX-512BW are usable. */
bool pv_cpu_has_avx512(void)
{
	return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
}

/* Returns whether the CPU has VAES, and also the AES-NI and AVX2 that its back end uses. */
bool pv_cpu_has_vaes(void)
{
	unsigned int eax, ebx, ecx, edx;

	/* Clang 14's built-in has no "vaes". */
	return pv_cpu_has_aesni() && pv_cpu_has_avx2() &&
	       __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ecx & bit_VAES) != 0;
}

/* Returns whether both VAES and AVX-512 are usable. */
bool pv_cpu_has_vaes512(void)
{
	return pv_cpu_has_vaes() && pv_cpu_has_avx512();
}

bool pv_cpu_has_sha(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __builtin_cpu_supports("avx") && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
	       (ebx & bit_SHA) != 0;
}

/* Zen 5 is AMD's family 1Ah. CPUID gives a family from 0Fh on as the sum of two fields. */
bool pv_cpu_is_zen5_or_later(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __builtin_cpu_is("amd") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
	       (eax >> 8 & 0x0f) + (eax >> 20 & 0xff) >= 0x1a;
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

bool pv_cpu_has_aes(void)
{
	return (getauxval(AT_HWCAP) & HWCAP_AES) != 0;
}

bool pv_cpu_has_sha(void)
{
	return (getauxval(AT_HWCAP) & HWCAP_SHA2) != 0;
}
#endif

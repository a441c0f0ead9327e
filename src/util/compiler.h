/* SPDX-License-Identifier: BSD-3-Clause */
/* The compiler attributes and small macros that every layer uses. */
#pragma once

#define PV_INLINE static inline __attribute__((always_inline))
#define PV_MUST_CHECK __attribute__((warn_unused_result))
#define PV_PRINTF(text, args) __attribute__((format(printf, text, args)))
/* Keeps a long function's frame out of its caller. */
#define PV_NOINLINE __attribute__((noinline))
#define PV_LIKELY(x) __builtin_expect(!!(x), 1)
#define PV_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define PV_UNROLLED _Pragma("GCC unroll 16")

#define PV_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PV_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PV_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PV_ROUND_UP(x, unit) (((x) + (unit) - 1) / (unit) * (unit))

#define PV_CACHE_LINE 64
#define PV_SWAP(a, b)                         \
	do {                                  \
		__typeof__(a) swapped_ = (a); \
		(a) = (b);                    \
		(b) = swapped_;               \
	} while (0)

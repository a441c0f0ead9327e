/* SPDX-License-Identifier: BSD-3-Clause */
/* A helper of the x86 kernels. The including file defines the type vec, and OP() for intrinsics. */
#pragma once

#include "util/compiler.h"

/* Swaps rows and columns of the 4x4 words in each 128-bit lane of four vectors. */
PV_INLINE void transpose(vec out[4], const vec in[4])
{
	vec low01 = OP(unpacklo_epi32)(in[0], in[1]), high01 = OP(unpackhi_epi32)(in[0], in[1]);
	vec low23 = OP(unpacklo_epi32)(in[2], in[3]), high23 = OP(unpackhi_epi32)(in[2], in[3]);

	out[0] = OP(unpacklo_epi64)(low01, low23);
	out[1] = OP(unpackhi_epi64)(low01, low23);
	out[2] = OP(unpacklo_epi64)(high01, high23);
	out[3] = OP(unpackhi_epi64)(high01, high23);
}

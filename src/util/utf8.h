/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes characters in UTF-8, whatever the locale of the embedding program. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PV_UTF8_MAX_LEN 4

/* Writes the character @code to @out, and returns how many bytes it takes. */
static inline size_t pv_utf8_encode(void *out, uint32_t code)
{
	static const uint8_t leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	const size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	uint8_t *bytes = out;

	bytes[0] = (uint8_t)(leads[more] | code >> 6 * more);
	for (size_t i = 1; i <= more; i++)
		bytes[i] = 0x80 | (code >> 6 * (more - i) & 0x3f);
	return 1 + more;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The ranges of inner addresses that evidence is counted by. Each end of a configured prefix cuts
 * the address space, so a range lies wholly inside or wholly outside each of those prefixes, and a
 * reader of a count needs no list of them.
 */
#pragma once

#include "util/bytes.h"
#include "util/parse.h"

/* Addresses are numbers of 128 bits. An IPv4 address takes the highest 32 of them. */
struct pv_range {
	__uint128_t first;
	__uint128_t last;
	bool ipv6;
};

struct pv_ranges {
	__uint128_t *firsts; /* in rising order: those of IPv4, and then those of IPv6 */
	uint32_t n_ipv4;
	uint32_t count;
};

/* Cuts both address spaces at the ends of @n @prefixes. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_ranges_init(struct pv_ranges *ranges, const struct pv_prefix *prefixes,
				 size_t n);
void pv_ranges_clear(struct pv_ranges *ranges);

PV_INLINE __uint128_t pv_address_number(const uint8_t *address, bool ipv6)
{
	const pv_be64 *halves = (const pv_be64 *)address;

	return ipv6 ? (__uint128_t)pv_get64(&halves[0]) << 64 | pv_get64(&halves[1])
		    : (__uint128_t)pv_get32((const pv_be32 *)address) << 96;
}

/* Returns the index of the range that has @address. */
PV_INLINE uint32_t pv_ranges_find(const struct pv_ranges *ranges, const uint8_t *address, bool ipv6)
{
	const __uint128_t number = pv_address_number(address, ipv6);
	uint32_t at = ipv6 ? ranges->n_ipv4 : 0;

	for (uint32_t n = ipv6 ? ranges->count - at : ranges->n_ipv4; n > 1; n -= n / 2)
		at += ranges->firsts[at + n / 2] <= number ? n / 2 : 0;
	return at;
}

struct pv_range pv_ranges_at(const struct pv_ranges *ranges, uint32_t index);

/* Returns the addresses of @prefix, whose host bits may be set. */
struct pv_range pv_range_of(const struct pv_prefix *prefix);

#define PV_RANGE_TEXT_SIZE (2 * (size_t)PV_ADDRESS_TEXT_SIZE)

/* Formats @range as a prefix if it is one, and else as FIRST-LAST. Returns @text. */
const char *pv_format_range(char text[PV_RANGE_TEXT_SIZE], const struct pv_range *range);

/* Parses what pv_format_range() writes. */
PV_MUST_CHECK bool pv_parse_range(struct pv_span text, struct pv_range *range);

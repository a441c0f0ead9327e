/* SPDX-License-Identifier: BSD-3-Clause */
/* Cuts the address spaces into ranges, and writes and reads a range as text. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "evidence/ranges.h"

#define ALL_BITS (~(__uint128_t)0)

/* Returns the bits that follow a prefix of @len bits. */
static __uint128_t host_bits(unsigned int len)
{
	return len < 128 ? ALL_BITS >> len : 0;
}

struct pv_range pv_range_of(const struct pv_prefix *prefix)
{
	const __uint128_t number = pv_address_number(prefix->address, prefix->ipv6);

	return (struct pv_range){ number & ~host_bits(prefix->len), number | host_bits(prefix->len),
				  prefix->ipv6 };
}

static int by_number(const void *a, const void *b)
{
	const __uint128_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/* Writes the first address of each range of one IP version into @firsts. Returns their number. */
static uint32_t cut(__uint128_t *firsts, const struct pv_prefix *prefixes, size_t n, bool ipv6)
{
	uint32_t count = 1, distinct = 1;

	firsts[0] = 0;
	for (size_t i = 0; i < n; i++) {
		const struct pv_range range = pv_range_of(&prefixes[i]);

		if (range.ipv6 == ipv6) {
			firsts[count++] = range.first;
			firsts[count++] = range.last + 1; /* which is 0 after the last address */
		}
	}
	qsort(firsts, count, sizeof(*firsts), by_number);
	for (uint32_t i = 1; i < count; i++)
		if (firsts[i] != firsts[distinct - 1])
			firsts[distinct++] = firsts[i];
	return distinct;
}

int pv_ranges_init(struct pv_ranges *ranges, const struct pv_prefix *prefixes, size_t n)
{
	ranges->firsts = calloc(2 * n + 2, sizeof(*ranges->firsts));
	if (ranges->firsts == NULL)
		return -ENOMEM;
	ranges->n_ipv4 = cut(ranges->firsts, prefixes, n, false);
	ranges->count = ranges->n_ipv4 + cut(ranges->firsts + ranges->n_ipv4, prefixes, n, true);
	return 0;
}

void pv_ranges_clear(struct pv_ranges *ranges)
{
	free(ranges->firsts);
}

struct pv_range pv_ranges_at(const struct pv_ranges *ranges, uint32_t index)
{
	const __uint128_t next = index + 1 < ranges->count ? ranges->firsts[index + 1] : 0;

	return (struct pv_range){ ranges->firsts[index], next - 1, index >= ranges->n_ipv4 };
}

static const char *format_number(char text[PV_ADDRESS_TEXT_SIZE], __uint128_t number, bool ipv6)
{
	pv_be64 halves[2];

	pv_put64(&halves[0], (uint64_t)(number >> 64));
	pv_put64(&halves[1], (uint64_t)number);
	return inet_ntop(ipv6 ? AF_INET6 : AF_INET, halves, text, PV_ADDRESS_TEXT_SIZE);
}

const char *pv_format_range(char text[PV_RANGE_TEXT_SIZE], const struct pv_range *range)
{
	const __uint128_t hosts = range->last - range->first;
	char first[PV_ADDRESS_TEXT_SIZE], last[PV_ADDRESS_TEXT_SIZE];

	format_number(first, range->first, range->ipv6);
	if ((hosts & (hosts + 1)) == 0 && (range->first & hosts) == 0)
		snprintf(text, PV_RANGE_TEXT_SIZE, "%s/%d", first,
			 128 - __builtin_popcountll((uint64_t)hosts) -
				 __builtin_popcountll((uint64_t)(hosts >> 64)));
	else
		snprintf(text, PV_RANGE_TEXT_SIZE, "%s-%s", first,
			 format_number(last, range->last, range->ipv6));
	return text;
}

bool pv_parse_range(struct pv_span text, struct pv_range *range)
{
	uint8_t address[PV_IPV6_LEN];
	char first[PV_RANGE_TEXT_SIZE], *rest;
	struct pv_error ignored;
	bool is_prefix;
	uint64_t len;

	if (text.len >= sizeof(first))
		return false;
	memcpy(first, text.data, text.len);
	first[text.len] = '\0';
	rest = strpbrk(first, "/-");
	if (rest == NULL)
		return false;
	is_prefix = *rest == '/';
	*rest++ = '\0';
	range->ipv6 = strchr(first, ':') != NULL;
	if (inet_pton(range->ipv6 ? AF_INET6 : AF_INET, first, address) != 1)
		return false;
	range->first = pv_address_number(address, range->ipv6);
	len = range->ipv6 ? 128 : 32;
	if (is_prefix ? pv_parse_number(rest, 0, len, &len, &ignored) < 0
		      : inet_pton(range->ipv6 ? AF_INET6 : AF_INET, rest, address) != 1)
		return false;
	range->last = pv_address_number(address, range->ipv6) | host_bits((unsigned int)len);
	return range->first <= range->last;
}

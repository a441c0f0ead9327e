/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the prefix tables against a plain search, and at their greatest size. */
#include <stdlib.h>

#include "dataplane/eal/eal.h"
#include "dataplane/net/routes.h"
#include "tests/unit/support/rig.h"

#define MOST 65536

static struct pv_route routes[MOST];
static struct pv_routed_prefix prefixes[MOST]; /* each leads to the route with its own index */
static uint64_t seed = 1;

static unsigned int random_below(unsigned int limit)
{
	uint32_t number;

	rig_fill(&seed, &number, sizeof(number));
	return number % limit;
}

static bool bit_of(const uint8_t *address, unsigned int bit)
{
	return address[bit / 8] >> (7 - bit % 8) & 1;
}

static bool covers(const struct pv_prefix *prefix, bool ipv6, const uint8_t *address)
{
	unsigned int bit = 0;

	while (bit < prefix->len && bit_of(prefix->address, bit) == bit_of(address, bit))
		bit++;
	return prefix->ipv6 == ipv6 && bit == prefix->len;
}

static const struct pv_route *search(size_t count, bool ipv6, const uint8_t *address)
{
	const struct pv_route *best = NULL;

	for (size_t i = 0; i < count; i++)
		if (covers(&prefixes[i].prefix, ipv6, address) &&
		    (best == NULL || prefixes[i].prefix.len > prefixes[best - routes].prefix.len))
			best = &routes[i];
	return best;
}

/* Returns the prefix of one of the first @count routes with a bit flipped, and so close to it. */
static struct pv_prefix near_one_of(size_t count)
{
	struct pv_prefix prefix = prefixes[random_below((unsigned int)count)].prefix;
	const unsigned int bit = random_below(prefix.ipv6 ? 128 : 32);

	prefix.address[bit / 8] ^= 0x80 >> bit % 8;
	return prefix;
}

/* Makes @count different prefixes that nest and part at all depths. */
static void make_routes(size_t count, unsigned int shortest)
{
	prefixes[0].prefix = (struct pv_prefix){ { 10, 1, 2, 3 }, .len = 32 };
	prefixes[1].prefix = (struct pv_prefix){ { 0x20, 1, [15] = 1 }, .len = 128, .ipv6 = true };
	for (size_t n = 2; n < count;) {
		struct pv_prefix prefix = near_one_of(n);
		const unsigned int bits = prefix.ipv6 ? 128 : 32;
		bool known = false;

		prefix.len = (uint8_t)PV_MIN(shortest + random_below(bits + bits / 4), bits);
		for (unsigned int bit = prefix.len; bit < bits; bit++)
			prefix.address[bit / 8] &= (uint8_t)~(0x80 >> bit % 8);
		for (size_t i = 0; i < n; i++)
			known |= memcmp(&prefixes[i].prefix, &prefix, sizeof(prefix)) == 0;
		if (!known)
			prefixes[n++].prefix = prefix;
	}
}

static void a_table_finds_what_a_plain_search_finds(void **state)
{
	static const unsigned int cases[][2] = { { 2, 0 }, { 12, 20 }, { 60, 8 }, { 400, 0 } };
	struct pv_error error;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		const size_t count = cases[i][0];
		struct pv_routes *table;

		make_routes(count, cases[i][1]);
		table = pv_routes_new(prefixes, count, &error);
		assert_non_null(table);
		for (int k = 0; k < 3000; k++) {
			const struct pv_prefix at = near_one_of(count);

			assert_ptr_equal(pv_routes_find(table, routes, at.ipv6, at.address),
					 search(count, at.ipv6, at.address));
		}
		pv_routes_free(table);
	}
}

/* Hosts that are far apart need the most groups, since they share none. */
static void the_most_prefixes_fit_even_as_scattered_hosts(void **state)
{
	struct pv_error error;

	(void)state;
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		const size_t len = ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN;
		struct pv_routes *table;

		for (size_t i = 0; i < MOST; i++) {
			prefixes[i].prefix =
				(struct pv_prefix){ .len = (uint8_t)(8 * len), .ipv6 = ipv6 };
			rig_fill(&seed, prefixes[i].prefix.address, len);
			pv_put16((pv_be16 *)&prefixes[i].prefix.address[1], (uint16_t)i);
		}
		assert_in_range(pv_routes_memory_len(prefixes, MOST), 128 << 20, 131 << 20);
		table = pv_routes_new(prefixes, MOST, &error);
		assert_non_null(table);
		for (size_t i = 0; i < MOST; i++) {
			struct pv_prefix at = prefixes[i].prefix;

			assert_ptr_equal(pv_routes_find(table, routes, ipv6, at.address),
					 &routes[i]);
			at.address[3 + i % (len - 3)] ^= 1;
			assert_null(pv_routes_find(table, routes, ipv6, at.address));
		}
		pv_routes_free(table);
	}
}

static int start_dpdk(void **state)
{
	struct pv_error error;

	(void)state;
	for (uint32_t i = 0; i < MOST; i++)
		prefixes[i].route = i;
	return pv_eal_start_private(256 << 20, NULL, 0, &error);
}

static int stop_dpdk(void **state)
{
	(void)state;
	pv_eal_stop();
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_finds_what_a_plain_search_finds),
		cmocka_unit_test(the_most_prefixes_fit_even_as_scattered_hosts),
	};

	return cmocka_run_group_tests(tests, start_dpdk, stop_dpdk);
}

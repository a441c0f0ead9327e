/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds prefix tables on DPDK's rte_lpm and rte_lpm6. */
#include <rte_errno.h>
#include <rte_lpm.h>
#include <rte_lpm6.h>
#include <stdlib.h>

#include "dataplane/net/routes.h"

/* The prefix bits that the first table of either library resolves. Each further 8 take a group. */
#define FIRST_TABLE_BITS 24U

/* The most that either library keeps of a rule, with the slack of its hash table. */
#define RULE_LEN 128U

#define NO_ROUTE UINT32_MAX

/*
 * The libraries take no default route, and a table costs 64 MB. So defaults are kept beside them,
 * and a family with no other prefix has no table. A next hop is an index into the routes.
 */
struct pv_routes {
	uint32_t fallback[2]; /* the default routes of IPv4 and IPv6 */
	struct rte_lpm *ipv4;
	struct rte_lpm6 *ipv6;
};

/* The capacities that the tables need: index 0 is for IPv4, and 1 for IPv6. */
struct sizes {
	uint32_t rules[2];
	uint32_t groups[2];
};

static struct sizes measure(const struct pv_route *routes, size_t count)
{
	struct sizes sizes = { .groups = { 1, 1 } };

	for (size_t i = 0; i < count; i++) {
		const struct pv_prefix *prefix = &routes[i].prefix;

		sizes.rules[prefix->ipv6] += prefix->len != 0;
		if (prefix->len > FIRST_TABLE_BITS)
			sizes.groups[prefix->ipv6] += (prefix->len - FIRST_TABLE_BITS + 7) / 8;
	}
	return sizes;
}

size_t pv_routes_memory_len(const struct pv_route *routes, size_t count)
{
	const struct sizes sizes = measure(routes, count);
	size_t entries = 0;

	for (size_t ipv6 = 0; ipv6 < 2; ipv6++)
		if (sizes.rules[ipv6] != 0)
			entries += (1U << FIRST_TABLE_BITS) + (size_t)sizes.groups[ipv6] * 256;
	return entries * sizeof(uint32_t) + count * RULE_LEN;
}

static int create_tables(struct pv_routes *table, const struct pv_route *routes, size_t count)
{
	static unsigned int serial;
	const struct sizes sizes = measure(routes, count);
	const uint32_t *rules = sizes.rules, *groups = sizes.groups;
	char name[RTE_LPM_NAMESIZE / 2];

	snprintf(name, sizeof(name), "pv%u", serial++);
	if (rules[0] != 0) {
		struct rte_lpm_config config = { .max_rules = rules[0], .number_tbl8s = groups[0] };

		table->ipv4 = rte_lpm_create(name, (int)rte_socket_id(), &config);
		if (table->ipv4 == NULL)
			return -ENOMEM;
	}
	if (rules[1] != 0) {
		/* It keeps its rules in a hash table, which needs slack. */
		struct rte_lpm6_config config = { .max_rules = 2 * rules[1] + 64,
						  .number_tbl8s = groups[1] };

		table->ipv6 = rte_lpm6_create(name, (int)rte_socket_id(), &config);
		if (table->ipv6 == NULL)
			return -ENOMEM;
	}
	return 0;
}

/* IPv6 addresses are passed as void pointers, because their type changed in DPDK 24.11. */
static int add_route(struct pv_routes *table, const struct pv_route *route, uint32_t index)
{
	const void *address = route->prefix.address;

	if (route->prefix.len == 0) {
		table->fallback[route->prefix.ipv6] = index;
		return 0;
	}
	if (route->prefix.ipv6)
		return rte_lpm6_add(table->ipv6, address, route->prefix.len, index);
	return rte_lpm_add(table->ipv4, pv_get32(address), route->prefix.len, index);
}

struct pv_routes *pv_routes_new(const struct pv_route *routes, size_t count, struct pv_error *error)
{
	struct pv_routes *table = calloc(1, sizeof(*table));
	int ret = -ENOMEM;

	if (table != NULL) {
		table->fallback[0] = table->fallback[1] = NO_ROUTE;
		ret = create_tables(table, routes, count);
	}
	for (uint32_t i = 0; ret == 0 && i < count; i++)
		ret = add_route(table, &routes[i], i);
	if (ret == 0)
		return table;
	pv_error_set(error,
		     "DPDK has no room for the prefix tables, of 64 MB for each of IPv4 and IPv6: "
		     "%s; give it more hugepages, or a larger -m after --",
		     rte_strerror(-ret));
	pv_routes_free(table);
	return NULL;
}

void pv_routes_free(struct pv_routes *table)
{
	if (table == NULL)
		return;
	rte_lpm_free(table->ipv4);
	rte_lpm6_free(table->ipv6);
	free(table);
}

const struct pv_route *pv_routes_find(const struct pv_routes *table, const struct pv_route *routes,
				      bool ipv6, const uint8_t *address)
{
	const void *bytes = address;
	uint32_t index;

	if (ipv6 ? table->ipv6 == NULL || rte_lpm6_lookup(table->ipv6, bytes, &index) != 0
		 : table->ipv4 == NULL || rte_lpm_lookup(table->ipv4, pv_get32(bytes), &index) != 0)
		index = table->fallback[ipv6];
	return index != NO_ROUTE ? &routes[index] : NULL;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the route for an inner IPv4 or IPv6 address by longest-prefix match. */
#pragma once

#include "config/port_config.h"
#include "util/error.h"

struct pv_routes;

/* Returns how many bytes of DPDK's memory a table of @prefixes takes. */
size_t pv_routes_memory_len(const struct pv_routed_prefix *prefixes, size_t count);

/*
 * Makes a table of @prefixes, to which it keeps no pointer, in the time that sorting them takes.
 * Returns NULL on failure.
 */
struct pv_routes *pv_routes_new(const struct pv_routed_prefix *prefixes, size_t count,
				struct pv_error *error);

/* Frees @table, which may be NULL. */
void pv_routes_free(struct pv_routes *table);

/* Returns 1 plus the index that the longest prefix of @address leads to, or 0. */
uint32_t pv_routes_match(const struct pv_routes *table, bool ipv6, const uint8_t *address);

/* Returns the element of @routes that the longest prefix of @address leads to, or NULL. */
PV_INLINE const struct pv_route *pv_routes_find(const struct pv_routes *table,
						const struct pv_route *routes, bool ipv6,
						const uint8_t *address)
{
	const uint32_t match = pv_routes_match(table, ipv6, address);

	return match != 0 ? &routes[match - 1] : NULL;
}

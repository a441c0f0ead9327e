/* SPDX-License-Identifier: BSD-3-Clause */
/* Longest-prefix match from an inner address to a route, for IPv4 and IPv6. */
#pragma once

#include "config/port_config.h"
#include "util/error.h"

struct pv_routes;

/* About how much of DPDK's memory the table takes. */
size_t pv_routes_memory_len(const struct pv_route *routes, size_t count);

struct pv_routes *pv_routes_new(const struct pv_route *routes, size_t count,
				struct pv_error *error);
void pv_routes_free(struct pv_routes *table);

/* The one of @routes for the address at @address, or NULL. They have the table's prefixes. */
const struct pv_route *pv_routes_find(const struct pv_routes *table, const struct pv_route *routes,
				      bool ipv6, const uint8_t *address);

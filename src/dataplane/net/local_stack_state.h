/* SPDX-License-Identifier: BSD-3-Clause */
/* What host.c and host_announce.c work on, and host_setup.c makes. */
#pragma once

#include "dataplane/net/local_stack.h"
#include "dataplane/net/mld.h"
#include "util/rate_limit.h"

#define TICK_NS (100 * PV_NS_PER_MS)

struct waiting {
	struct rte_mbuf *frame;
	const struct pv_own_address *own;
	struct pv_address address;
	uint64_t since_ns;
};

/* The ticks until a message is due, or 0. */
struct countdown {
	uint16_t announcement;
	uint16_t report;
};

struct pv_local_stack {
	const struct pv_loop_setup *setup;
	struct pv_counters *counters;

	/* Those of the LAN come first. */
	struct pv_own_address *addresses;
	struct countdown *countdowns; /* one for each address */
	size_t n_addresses;
	struct pv_neighbor *next_hops; /* of the links that have to ask for theirs */
	size_t n_next_hops;
	struct pv_lan_neighbors *lan; /* NULL if the LAN has no addresses */

	struct waiting waiting[PV_LOCAL_STACK_MAX_WAITING]; /* oldest first */
	size_t n_waiting;
	uint32_t greeted; /* a bit for each port that has been up since it last announced itself */
	uint64_t ticked_ns;
	struct pv_rate_limit speech;
	uint64_t seed[2];
};

/* host_announce.c */
void pv_local_stack_announce(struct pv_local_stack *host, int port);

/* Returns whether the query is for this node. */
PV_MUST_CHECK bool pv_local_stack_hear_query(struct pv_local_stack *host, int port, uint16_t vlan,
					     const struct pv_mld_query *query, uint64_t now_ns);

/* Once a tick: sends what has become due. */
void pv_local_stack_count_down(struct pv_local_stack *host);

static inline bool is_on(const struct pv_own_address *own, int port, uint16_t vlan)
{
	return own->port == port && own->vlan == vlan;
}

static inline const struct pv_own_address *find_own(const struct pv_local_stack *host, int port,
						    uint16_t vlan, const struct pv_address *address)
{
	for (size_t i = 0; i < host->n_addresses; i++)
		if (is_on(&host->addresses[i], port, vlan) &&
		    pv_address_equal(&host->addresses[i].subnet.address, address))
			return &host->addresses[i];
	return NULL;
}

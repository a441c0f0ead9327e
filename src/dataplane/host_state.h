/* SPDX-License-Identifier: BSD-3-Clause */
/* What host.c works on, and host_setup.c makes. */
#pragma once

#include "budget.h"
#include "host.h"

struct waiting {
	struct rte_mbuf *frame;
	const struct pv_own_address *own;
	struct pv_address address;
	uint64_t since_ns;
};

struct pv_host {
	const struct pv_loop_setup *setup;
	struct pv_counters *counters;

	/* Those of the LAN come first. */
	struct pv_own_address *addresses;
	size_t n_addresses;
	struct pv_neighbor *next_hops; /* of the links that have to ask for theirs */
	size_t n_next_hops;
	struct pv_lan_neighbors *lan; /* NULL if the LAN has no addresses */

	struct waiting waiting[PV_HOST_MAX_WAITING]; /* oldest first */
	size_t n_waiting;
	uint32_t greeted; /* a bit for each port that has been up since it last announced itself */
	uint64_t ticked_ns;
	struct pv_budget speech;
};

static inline bool is_on(const struct pv_own_address *own, int port, uint16_t vlan)
{
	return own->port == port && own->vlan == vlan;
}

static inline const struct pv_own_address *find_own(const struct pv_host *host, int port,
						    uint16_t vlan, const struct pv_address *address)
{
	for (size_t i = 0; i < host->n_addresses; i++)
		if (is_on(&host->addresses[i], port, vlan) &&
		    pv_address_equal(&host->addresses[i].subnet.address, address))
			return &host->addresses[i];
	return NULL;
}

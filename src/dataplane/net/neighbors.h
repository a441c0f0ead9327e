/* SPDX-License-Identifier: BSD-3-Clause */
/* What a node knows of the MAC addresses around it, in fixed memory. */
#pragma once

#include "dataplane/net/discovery.h"

/* RFC 1122, §2.3.2.1, allows one question a second for an address. */
#define PV_NEIGHBOR_RETRY_NS PV_NS_PER_S
#define PV_NEIGHBOR_FRESH_NS (30 * PV_NS_PER_S)
#define PV_NEIGHBOR_TRIES 3

#define PV_LAN_NEIGHBOR_WAYS 4
#define PV_LAN_NEIGHBOR_SETS 2048

struct pv_neighbor {
	struct pv_address address;
	struct pv_mac mac;
	bool known;
	uint8_t unanswered;
	const struct pv_own_address *own; /* what asks for it */
	uint64_t heard_ns;
	uint64_t asked_ns;
	uint64_t used_ns;
};

/* What one worker has learned of a neighbor, for the others. */
struct pv_neighbor_update {
	struct pv_discovery heard;
	uint16_t vlan;
	int port;
	bool silent; /* nothing was heard: heard.speaker, a link's next hop, has stopped answering
		      */
};

/* The hosts on a LAN. In a full set, one that never answered gives way, or the least used. */
struct pv_lan_neighbors {
	uint64_t seed[2];
	struct pv_neighbor sets[PV_LAN_NEIGHBOR_SETS][PV_LAN_NEIGHBOR_WAYS];
};

/* Adds it if it is new, and @own is not NULL. Otherwise it may return NULL. */
struct pv_neighbor *pv_lan_neighbor(struct pv_lan_neighbors *table,
				    const struct pv_address *address,
				    const struct pv_own_address *own, uint64_t now_ns);

void pv_neighbor_learn(struct pv_neighbor *neighbor, const struct pv_discovery *heard,
		       uint64_t now_ns);

/* Whether to ask for it now, which then counts as done. One that keeps silent is forgotten. */
bool pv_neighbor_should_ask(struct pv_neighbor *neighbor, uint64_t now_ns);

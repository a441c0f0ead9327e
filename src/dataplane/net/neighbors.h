/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps the state of resolved and unresolved neighbors, and the LAN's neighbor cache of fixed size.
 */
#pragma once

#include "dataplane/net/discovery.h"

/* RFC 1122, §2.3.2.1, allows one request a second for an address. */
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
	const struct pv_own_address *own; /* the sender of the requests for this neighbor */
	uint64_t confirmed_ns;
	uint64_t solicited_ns;
	uint64_t used_ns;
};

/* What one worker has learned of a neighbor, for the others. */
struct pv_neighbor_update {
	struct pv_discovery message;
	uint16_t vlan;
	int port;
	bool silent; /* message.speaker, a link's next hop, has stopped replying */
};

/*
 * The set-associative cache of the hosts on a LAN. A full set evicts an unresolved entry first, and
 * otherwise the least recently used one.
 */
struct pv_lan_neighbors {
	uint64_t seed[2];
	struct pv_neighbor sets[PV_LAN_NEIGHBOR_SETS][PV_LAN_NEIGHBOR_WAYS];
};

/*
 * Returns the entry for @address. With @own, it marks the entry as used, and adds it if it is
 * missing. If @own is NULL it only looks the entry up, and may return NULL.
 */
struct pv_neighbor *pv_lan_neighbor(struct pv_lan_neighbors *table,
				    const struct pv_address *address,
				    const struct pv_own_address *own, uint64_t now_ns);

/* Takes the MAC address from @message, unless the message may not override a known one. */
void pv_neighbor_learn(struct pv_neighbor *neighbor, const struct pv_discovery *message,
		       uint64_t now_ns);

/*
 * Returns whether a request for @neighbor is due, and if so records it as sent. A neighbor becomes
 * unknown after PV_NEIGHBOR_TRIES requests without a reply.
 */
bool pv_neighbor_should_solicit(struct pv_neighbor *neighbor, uint64_t now_ns);

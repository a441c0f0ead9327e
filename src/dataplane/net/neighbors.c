/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Looks up, refreshes and expires neighbors. Ages are unsigned, so after the clock steps back every
 * entry looks old and is resolved again.
 */
#include "dataplane/net/neighbors.h"

/* Returns whether @a should be evicted before @b. */
static bool is_better_victim(const struct pv_neighbor *a, const struct pv_neighbor *b)
{
	return a->known != b->known ? !a->known : a->used_ns < b->used_ns;
}

struct pv_neighbor *pv_lan_neighbor(struct pv_lan_neighbors *table,
				    const struct pv_address *address,
				    const struct pv_own_address *own, uint64_t now_ns)
{
	const uint64_t hash = pv_mix(pv_mix(pv_load(address->bytes, 8), table->seed) +
					     pv_load(address->bytes + 8, 8),
				     table->seed);
	struct pv_neighbor *set = table->sets[(hash >> 32) % PV_LAN_NEIGHBOR_SETS], *victim = set;

	for (struct pv_neighbor *way = set; way < set + PV_LAN_NEIGHBOR_WAYS; way++) {
		if (pv_address_equal(&way->address, address)) {
			way->used_ns = own != NULL ? now_ns : way->used_ns;
			return way;
		}
		victim = is_better_victim(way, victim) ? way : victim;
	}
	if (own == NULL)
		return NULL;
	*victim = (struct pv_neighbor){ .address = *address, .own = own, .used_ns = now_ns };
	return victim;
}

void pv_neighbor_learn(struct pv_neighbor *neighbor, const struct pv_discovery *message,
		       uint64_t now_ns)
{
	if (message->no_override && neighbor->known &&
	    memcmp(&neighbor->mac, &message->mac, sizeof(message->mac)) != 0)
		return;
	neighbor->mac = message->mac;
	neighbor->known = true;
	neighbor->unanswered = 0;
	neighbor->confirmed_ns = now_ns;
}

bool pv_neighbor_should_solicit(struct pv_neighbor *neighbor, uint64_t now_ns)
{
	if ((neighbor->known && now_ns - neighbor->confirmed_ns < PV_NEIGHBOR_FRESH_NS) ||
	    now_ns - neighbor->solicited_ns < PV_NEIGHBOR_RETRY_NS)
		return false;
	if (neighbor->unanswered == PV_NEIGHBOR_TRIES)
		neighbor->known = false;
	else
		neighbor->unanswered++;
	neighbor->solicited_ns = now_ns;
	return true;
}

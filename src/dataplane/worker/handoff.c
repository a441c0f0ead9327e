/* SPDX-License-Identifier: BSD-3-Clause */
/* Passes packets and neighbor updates from one worker to the others. */
#include "dataplane/worker/handoff.h"

#define NEIGHBOR_UPDATES 255

bool pv_handoff_init(struct pv_handoff *handoff, unsigned int n_workers)
{
	handoff->n_workers = n_workers;
	for (unsigned int i = 0; i < n_workers; i++) {
		handoff->packets[i] =
			pv_ring_new("handoff", i, sizeof(struct pv_packet), PV_HANDOFF_PACKETS);
		handoff->neighbor_updates[i] = pv_ring_new(
			"neighbors", i, sizeof(struct pv_neighbor_update), NEIGHBOR_UPDATES);
		if (handoff->packets[i] == NULL || handoff->neighbor_updates[i] == NULL)
			return false;
	}
	return true;
}

unsigned int pv_handoff_packets(struct pv_handoff *handoff, unsigned int self,
				struct pv_packet *packets, const uint16_t *flows, unsigned int n,
				struct pv_packet *refused, unsigned int *n_refused)
{
	struct pv_packet others[PV_BURST];
	unsigned int owners[PV_BURST], kept = 0, n_others = 0;

	for (unsigned int i = 0; i < n; i++) {
		/* A multiplicative hash, since flows that differ only a little are common. */
		owners[n_others] = (uint16_t)(flows[i] * 40503U) * handoff->n_workers >> 16;
		if (owners[n_others] == self)
			packets[kept++] = packets[i];
		else
			others[n_others++] = packets[i];
	}
	for (uint32_t left = pv_first_bits(n_others); left != 0;) {
		const unsigned int owner = owners[__builtin_ctz(left)];
		struct pv_packet theirs[PV_BURST];
		unsigned int count = 0, taken;

		PV_FOR_EACH_BIT(i, left) {
			if (owners[i] == owner) {
				theirs[count++] = others[i];
				left &= ~(UINT32_C(1) << i);
			}
		}
		taken = rte_ring_enqueue_burst_elem(handoff->packets[owner], theirs,
						    sizeof(*theirs), count, NULL);
		while (taken < count)
			refused[(*n_refused)++] = theirs[taken++];
	}
	return kept;
}

void pv_handoff_neighbor(struct pv_handoff *handoff, unsigned int self,
			 const struct pv_neighbor_update *update)
{
	for (unsigned int i = 0; i < handoff->n_workers; i++)
		if (i != self)
			rte_ring_enqueue_burst_elem(handoff->neighbor_updates[i], update,
						    sizeof(*update), 1, NULL);
}

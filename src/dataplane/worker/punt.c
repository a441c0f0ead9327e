/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts the packets that a live worker punts into the agent's ring, and its answers into frames. */
#include "dataplane/worker/punt.h"

bool pv_punt_rings_init(struct pv_punt_rings *rings, struct rte_mempool *pool)
{
	rings->to_agent = pv_ring_new("punt", 0, sizeof(struct pv_punt_entry), PV_PUNT_PACKETS);
	rings->from_agent = pv_ring_new("inject", 0, sizeof(struct pv_punt_entry), PV_PUNT_PACKETS);
	rings->blank_frames = pv_ring_new("blank", 0, sizeof(void *), PV_PUNT_PACKETS);
	rings->spent_frames = pv_ring_new("spent", 0, sizeof(void *), PV_PUNT_PACKETS);
	rings->blanks_owed = PV_PUNT_PACKETS;
	if (rings->to_agent == NULL || rings->from_agent == NULL || rings->blank_frames == NULL ||
	    rings->spent_frames == NULL)
		return false;
	pv_punt_rings_restock(rings, pool);
	return true;
}

void pv_punt_rings_restock(struct pv_punt_rings *rings, struct rte_mempool *pool)
{
	struct rte_mbuf *frames[PV_BURST];
	unsigned int n =
		rte_ring_dequeue_burst(rings->spent_frames, (void **)frames, PV_BURST, NULL);

	rte_pktmbuf_free_bulk(frames, n);
	for (; rings->blanks_owed != 0; rings->blanks_owed -= n) {
		n = PV_MIN(rings->blanks_owed, PV_BURST);
		if (rte_pktmbuf_alloc_bulk(pool, frames, n) != 0)
			return;
		rte_ring_enqueue_bulk(rings->blank_frames, (void **)frames, n, NULL);
	}
}

/* Keeps the answer to a probe until the burst is over, since wrapping it would start another. */
static void keep_answer(struct pv_punter *punter, struct pv_io *io,
			const struct pv_agent_packet *answer)
{
	struct rte_mbuf *frame = NULL;

	if (punter->n_answers < PV_COUNT(punter->answers))
		frame = pv_frame_new(io->pool, answer->bytes.data, answer->bytes.len);
	if (frame != NULL)
		punter->answers[punter->n_answers++] = (struct pv_punt_entry){ *answer, frame };
	else
		io->counters.probes.unsent++;
}

enum pv_verdict pv_punter_take(struct pv_punter *punter, struct pv_io *io, struct pv_packet *packet)
{
	struct rte_ring *ring = punter->rings->to_agent;
	struct pv_punt_entry entry;
	struct pv_punt punt;
	const enum pv_verdict verdict =
		pv_live_worker_punt(punter->live, packet, &punt, io->now_ns);

	if (verdict != PV_TAKEN)
		return verdict;
	if (punt.answer.bytes.len != 0)
		keep_answer(punter, io, &punt.answer);
	entry = (struct pv_punt_entry){ punt.to_agent, packet->buffer };
	/* Probes leave half of the ring to control packets. */
	if (entry.packet.bytes.len == 0)
		rte_pktmbuf_free(entry.frame);
	else if ((entry.packet.probe && rte_ring_count(ring) >= PV_PUNT_PACKETS / 2) ||
		 rte_ring_enqueue_elem(ring, &entry, sizeof(entry)) != 0)
		return PV_DROP_QUEUE_FULL;
	(packet->verdict == PV_CONTROL ? &io->counters.control : &io->counters.probes)->received++;
	return PV_TAKEN;
}

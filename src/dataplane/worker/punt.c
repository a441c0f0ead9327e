/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts the packets that a live worker punts into the agent's ring, and its answers into frames. */
#include "dataplane/worker/punt.h"
#include "dataplane/net/link_icmp.h"

/* For each kind of event from a link. A neighbor sends at most a dozen hellos a second. */
#define EVENT_RATE pv_rate_of(100, 16)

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
		punter->answers[punter->n_answers++] =
			(struct pv_punt_entry){ .packet = *answer, .frame = frame };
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
	entry = (struct pv_punt_entry){ .packet = punt.to_agent, .frame = packet->buffer };
	/* Probes leave half of the ring to control packets. */
	if (entry.packet.bytes.len == 0)
		rte_pktmbuf_free(entry.frame);
	else if ((entry.packet.probe && rte_ring_count(ring) >= PV_PUNT_PACKETS / 2) ||
		 rte_ring_enqueue_elem(ring, &entry, sizeof(entry)) != 0)
		return PV_DROP_QUEUE_FULL;
	(packet->verdict == PV_CONTROL ? &io->counters.control : &io->counters.probes)->received++;
	return PV_TAKEN;
}

/* Hands @entry to the link watch, if the rate for its @kind allows. Returns PV_TAKEN or a drop. */
static enum pv_verdict punt_event(struct pv_punter *punter, struct pv_link *link,
				  enum pv_link_event kind, struct pv_punt_entry *entry)
{
	entry->packet.interface = link->form.interface;
	entry->of_link_watch = true;
	if (!pv_rate_limit_take(&link->limits[kind], EVENT_RATE, entry->note.received_ns))
		return PV_DROP_RATE_LIMITED;
	return rte_ring_enqueue_elem(punter->rings->to_agent, entry, sizeof(*entry)) == 0
		       ? PV_TAKEN
		       : PV_DROP_QUEUE_FULL;
}

enum pv_verdict pv_punter_take_hello(struct pv_punter *punter, struct pv_io *io,
				     struct pv_link *link, struct pv_packet *packet)
{
	const struct pv_worker *worker = punter->live->worker;
	enum pv_verdict verdict = pv_piece_check(worker->snapshot, worker->aes, packet, io->now_ns);
	struct pv_punt_entry entry = { .packet.bytes = { packet->data, packet->len },
				       .frame = packet->buffer,
				       .note.received_ns = io->now_ns };
	enum pv_link_event kind = PV_LINK_EVENT_STALE_HELLO;
	struct pv_packet frame;

	/* A hello must pass however wrong a clock is, since it is what shows that. */
	if (verdict != PV_FORWARD && verdict != PV_DROP_TOO_OLD && verdict != PV_DROP_TOO_NEW)
		return verdict;
	if (pv_hello_in(entry.packet.bytes) == NULL)
		return PV_DROP_TRUNCATED;
	(void)!pv_frame_describe(entry.frame, &frame); /* it still has its outer headers */
	entry.note.endpoint = pv_link_origin(link, &frame);
	if (verdict == PV_FORWARD)
		kind = pv_endpoint_is_at(&entry.note.endpoint, &link->peer)
			       ? PV_LINK_EVENT_HELLO
			       : PV_LINK_EVENT_MOVED_HELLO;
	verdict = punt_event(punter, link, kind, &entry);
	io->counters.hellos.received += verdict == PV_TAKEN;
	return verdict;
}

bool pv_punter_take_icmp(struct pv_punter *punter, struct pv_io *io, struct pv_underlay *underlay,
			 int port, const struct pv_packet *frame)
{
	struct pv_punt_entry entry = { .frame = frame->buffer, .note.received_ns = io->now_ns };
	struct pv_link *link = pv_link_icmp_read(underlay, port, frame, &entry.note.mtu);

	if (link == NULL)
		return false;
	if (punt_event(punter, link, PV_LINK_EVENT_ICMP, &entry) != PV_TAKEN)
		rte_pktmbuf_free(entry.frame);
	io->counters.host_received++;
	return true;
}

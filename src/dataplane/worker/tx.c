/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the packets that a worker has judged into frames on ports, or into counted drops. */
#include "dataplane/worker/tx.h"
#include "inband/piece.h"

/*
 * This value in an mbuf's port field marks a probe of this gateway, so that it is recognized when a
 * protocol has held it and releases it later.
 */
#define OWN_PROBE (RTE_MBUF_PORT_INVALID - 1)

/* What becomes of a packet, and its port if it leaves. */
struct outcome {
	enum pv_verdict verdict;
	unsigned int port;
	struct pv_link *link; /* NULL for the LAN */
};

PV_INLINE bool leaves(struct outcome outcome)
{
	return outcome.verdict == PV_FORWARD || outcome.verdict == PV_DELIVER;
}

/* Returns whether @verdict is the neighbor's fault, and not due to this node's own state. */
static bool blames_sender(enum pv_verdict verdict)
{
	switch (verdict) {
	case PV_DROP_CRYPTO_FAILED:
	case PV_DROP_GROUP_EVICTED:
	case PV_DROP_GROUP_INCOMPLETE:
	case PV_DROP_LINK_DOWN:
	case PV_DROP_NO_HEADROOM:
	case PV_DROP_QUEUE_FULL:
	case PV_DROP_REPLAY_FULL:
	case PV_DROP_REVOKED:
	case PV_DROP_SERVICE_DOWN:
	case PV_DROP_SERVICE_DROPPED:
	case PV_DROP_SERVICE_FULL:
	case PV_DROP_STARTING:
	case PV_DROP_TX_FULL:
		return false;
	default:
		return verdict >= PV_DROP_FIRST;
	}
}

/* Drops a packet that the worker has judged, and counts it against its link if it is invalid. */
static void drop_judged(struct pv_tx *tx, const struct pv_packet *packet, enum pv_verdict verdict)
{
	uint64_t *invalid = pv_links_invalid(tx->links, packet->interface);

	if (invalid != NULL && blames_sender(packet->verdict))
		invalid[packet->verdict]++;
	pv_count_unsent(pv_io_unsent(tx->io, packet));
	pv_worker_count_unsent(tx->worker, packet, verdict);
	tx->io->counters.verdict[verdict]++;
	rte_pktmbuf_free(packet->buffer);
}

void pv_tx_drop_at_port(struct pv_tx *tx, int port, const struct pv_packet *packet,
			enum pv_verdict verdict)
{
	if (tx->meter != NULL)
		pv_meter_count_unrouted(tx->meter, packet, verdict, tx->io->now_ns);
	if (PV_UNLIKELY(pv_tracer_is_on(&tx->tracer))) {
		struct pv_trace_record record = pv_trace_describe(tx->io, packet, port);

		record.verdict = verdict;
		pv_tracer_report(&tx->tracer, packet->buffer, &record);
	}
	tx->io->counters.verdict[verdict]++;
	rte_pktmbuf_free(packet->buffer);
}

/* Returns the final verdict on a packet that goes no further, or PV_TAKEN if it is punted. */
static enum pv_verdict punt(struct pv_tx *tx, struct pv_packet *packet)
{
	struct pv_link *link = pv_underlay_link(&tx->links->underlay, packet->interface);
	enum pv_verdict verdict;

	if (tx->punter != NULL && packet->verdict == PV_CONTROL && link != NULL &&
	    pv_hello_in((struct pv_span){ packet->data, packet->len }) != NULL)
		return pv_punter_take_hello(tx->punter, tx->io, link, packet);
	if (tx->punter != NULL)
		return pv_punter_take(tx->punter, tx->io, packet);
	if (packet->verdict != PV_CONTROL)
		return packet->verdict;
	/* A node that reads a capture has no agent, so an authentic control packet ends here. */
	verdict = pv_piece_check(tx->worker->snapshot, tx->worker->aes, packet, tx->io->now_ns);
	return verdict == PV_FORWARD ? PV_CONSUMED : verdict;
}

static enum pv_verdict wrap_for_lan(struct pv_tx *tx, struct pv_packet *packet)
{
	/* A fragment that the gateway has made has no session, and was admitted whole. */
	enum pv_verdict verdict =
		packet->session != NULL
			? pv_lan_admit(&tx->links->lan, tx->worker->snapshot, packet)
			: PV_DELIVER;

	if (verdict == PV_DELIVER && packet->reserved != 0)
		verdict = pv_class_deliver(packet);
	if (verdict != PV_DELIVER)
		return verdict;
	return tx->links->stack != NULL ? pv_gateway_deliver(&tx->links->gateway, packet)
					: pv_lan_wrap(&tx->links->lan, packet);
}

PV_INLINE enum pv_verdict wrap_for_link(const struct pv_link *link, struct pv_packet *packet)
{
	enum pv_verdict verdict = pv_link_classify(link, packet);

	if (verdict == PV_FORWARD)
		verdict = pv_link_wrap(link, packet);
	if (verdict != PV_FORWARD)
		return verdict;
	if (PV_UNLIKELY(link->port_sums)) {
		struct rte_mbuf *frame = packet->buffer;

		/* The other flags must stay, since they say who owns the buffer. */
		frame->ol_flags |= RTE_MBUF_F_TX_IPV6 | RTE_MBUF_F_TX_UDP_CKSUM;
		frame->l2_len = pv_framing_len(link->form.vlan);
		frame->l3_len = sizeof(struct pv_ipv6);
	}
	return link->next_hop == NULL || pv_frame_address(packet, link->next_hop)
		       ? PV_FORWARD
		       : PV_DROP_NO_NEIGHBOR;
}

/* Makes a frame of a packet that the worker let through, and finds its port. */
PV_INLINE struct outcome wrap(struct pv_tx *tx, struct pv_packet *packet)
{
	struct pv_link *link;
	enum pv_verdict verdict;

	if (packet->verdict == PV_DELIVER)
		return (struct outcome){ wrap_for_lan(tx, packet),
					 (unsigned int)tx->links->lan_port, NULL };
	if (packet->verdict != PV_FORWARD) {
		if (packet->verdict != PV_HELD)
			packet->verdict = punt(tx, packet);
		return (struct outcome){ .verdict = packet->verdict };
	}
	link = pv_underlay_link(&tx->links->underlay, packet->interface);
	if (link == NULL)
		return (struct outcome){ .verdict = PV_DROP_UNKNOWN_LINK };
	verdict = wrap_for_link(link, packet);
	if (PV_UNLIKELY(verdict == PV_DROP_NO_NEIGHBOR) && !link->lacks_endpoint)
		verdict = pv_local_stack_wait(tx->links->stack, link->next_hop, packet);
	return (struct outcome){ verdict, (unsigned int)link->port, link };
}

static struct outcome wrap_and_trace(struct pv_tx *tx, struct pv_packet *packet)
{
	struct pv_trace_record record = pv_trace_describe(tx->io, packet, PV_NO_PORT);
	const struct outcome outcome = wrap(tx, packet);

	record.verdict = leaves(outcome) && pv_port_is_down(tx->io->ports[outcome.port])
				 ? PV_DROP_LINK_DOWN
				 : outcome.verdict;
	pv_tracer_report(&tx->tracer, packet->buffer, &record);
	return outcome;
}

PV_INLINE void enqueue(struct pv_tx *tx, int port, struct pv_link *link,
		       const struct pv_packet *packet)
{
	struct pv_tx_queue *queue = &tx->queues[port];

	if (PV_UNLIKELY(link != queue->link)) {
		queue->link = link;
		queue->runs[queue->n_runs++] =
			(struct pv_tx_run){ link, queue->count, queue->bytes };
	}
	queue->bytes += packet->len;
	queue->frames[queue->count++] = pv_frame_finish(packet);
}

/* Counts the first @sent frames of @queue for their links. The others are still in it. */
static void count_runs(struct pv_tx_queue *queue, uint16_t sent)
{
	for (size_t i = sent; i < queue->count; i++)
		queue->bytes -= queue->frames[i]->pkt_len;
	while (queue->n_runs != 0) {
		const struct pv_tx_run *run = &queue->runs[--queue->n_runs];

		if (run->frames_before >= sent)
			continue;
		run->link->traffic.sent.packets += sent - run->frames_before;
		run->link->traffic.sent.bytes += queue->bytes - run->bytes_before;
		sent = run->frames_before;
		queue->bytes = run->bytes_before;
	}
	queue->link = NULL;
	queue->bytes = 0;
}

/* Empties a port's queue. Returns how many frames the port took, and adds the rest to @unsent. */
static uint16_t transmit(struct pv_tx *tx, size_t index, uint64_t *unsent)
{
	struct pv_port *port = tx->io->ports[index];
	struct pv_tx_queue *queue = &tx->queues[index];
	uint16_t sent = port->transmit(port, queue->frames, queue->count);

	count_runs(queue, sent);
	if (sent < queue->count) {
		rte_pktmbuf_free_bulk(queue->frames + sent, queue->count - sent);
		*unsent += queue->count - sent;
	}
	queue->count = 0;
	return sent;
}

/* Counts against their sessions the last @refused of the @n @packets that were for @port. */
static void count_refused(const struct pv_tx *tx, const struct pv_packet *packets,
			  const uint8_t *ports, unsigned int n, size_t port, unsigned int refused)
{
	while (refused != 0 && n-- > 0) {
		if (ports[n] != port)
			continue;
		pv_count_unsent(pv_io_unsent(tx->io, &packets[n]));
		pv_worker_count_unsent(tx->worker, &packets[n],
				       pv_port_refusal(tx->io->ports[port]));
		refused--;
	}
}

void pv_tx_dispatch(struct pv_tx *tx, struct pv_packet *packets, unsigned int n)
{
	const bool traced = pv_tracer_is_on(&tx->tracer);
	uint64_t *count = tx->io->counters.verdict;
	uint8_t ports[PV_BURST];
	uint32_t busy = 0;

	if (tx->meter != NULL)
		pv_meter_count(tx->meter, tx->links, tx->worker->snapshot, packets, n,
			       tx->io->now_ns);
	pv_worker_count_verdicts(tx->worker, packets, n, tx->io->now_ns);
	for (unsigned int i = 0; i < n; i++) {
		const struct outcome outcome = PV_UNLIKELY(traced) ? wrap_and_trace(tx, &packets[i])
								   : wrap(tx, &packets[i]);

		ports[i] = leaves(outcome) ? (uint8_t)outcome.port : PV_MAX_PORTS;
		if (leaves(outcome)) {
			enqueue(tx, (int)outcome.port, outcome.link, &packets[i]);
			busy |= UINT32_C(1) << outcome.port;
		} else if (outcome.verdict != PV_HELD && outcome.verdict != PV_TAKEN) {
			drop_judged(tx, &packets[i], outcome.verdict);
		}
	}
	PV_FOR_EACH_BIT(port, busy) {
		const uint16_t queued = tx->queues[port].count;
		uint16_t sent = transmit(tx, port, &count[pv_port_refusal(tx->io->ports[port])]);

		count[(int)port == tx->links->lan_port ? PV_DELIVER : PV_FORWARD] += sent;
		count_refused(tx, packets, ports, n, port, queued - sent);
	}
}

/*
 * Copies a packet that the worker made into a frame, and queues it. Returns its port, or PV_NO_PORT
 * if it cannot be sent.
 */
static int enqueue_feedback(struct pv_tx *tx, struct pv_packet *packet)
{
	struct pv_link *link = pv_underlay_link(&tx->links->underlay, packet->interface);
	struct rte_mbuf *frame = NULL;

	if (packet->verdict == PV_FORWARD && link != NULL && !tx->discard_feedback)
		frame = pv_frame_new(tx->io->pool, packet->data, packet->len);
	if (frame == NULL)
		return PV_NO_PORT;
	packet->buffer = frame;
	packet->data = rte_pktmbuf_mtod(frame, uint8_t *);
	packet->headroom = frame->data_off;
	if (wrap_for_link(link, packet) != PV_FORWARD) {
		rte_pktmbuf_free(frame);
		return PV_NO_PORT;
	}
	enqueue(tx, link->port, link, packet);
	return link->port;
}

/*
 * Sends a control packet or a probe that the node has made, unless its verdict is a drop. If @to is
 * an endpoint with an address, the packet goes there, wherever the link's roaming peer is.
 */
static void send_own(struct pv_tx *tx, struct pv_packet *packet, const struct pv_endpoint *to,
		     struct pv_own_traffic *counters)
{
	struct pv_link *const own = pv_underlay_link(&tx->links->underlay, packet->interface);
	const struct pv_link *link = own;
	/* A probe that travels as data has been counted like any other data. */
	uint64_t *unsent =
		packet->verdict == PV_FORWARD &&
				((const struct pv_header *)packet->data)->kind == PV_KIND_DATA
			? pv_io_unsent(tx->io, packet)
			: NULL;
	struct pv_link detour;

	pv_worker_count_verdicts(tx->worker, packet, 1, tx->io->now_ns);
	if (link != NULL && link->form.peer_roams && to != NULL && to->address.len != 0) {
		detour = *link;
		pv_link_aim(&detour, to);
		link = &detour;
	}
	if (packet->verdict != PV_FORWARD || link == NULL ||
	    wrap_for_link(link, packet) != PV_FORWARD) {
		rte_pktmbuf_free(packet->buffer);
		counters->unsent++;
		pv_count_unsent(unsent);
		return;
	}
	enqueue(tx, link->port, own, packet);
	if (transmit(tx, (size_t)link->port, &counters->unsent) != 0)
		counters->sent++;
	else
		pv_count_unsent(unsent);
}

void pv_tx_inject(struct pv_tx *tx, const struct pv_punt_entry *entries, unsigned int n)
{
	struct pv_counters *counters = &tx->io->counters;

	for (const struct pv_punt_entry *entry = entries; entry < entries + n; entry++) {
		struct pv_own_traffic *traffic =
			entry->of_link_watch ? &counters->hellos : &counters->control;
		struct pv_packet packet;

		if (entry->packet.probe)
			entry->frame->port = OWN_PROBE;
		(void)!pv_frame_describe(entry->frame, &packet); /* it is in one piece */
		pv_live_worker_inject(tx->punter->live, &entry->packet, &packet, PV_MAX_OUTER_LEN,
				      tx->io->now_ns);
		if (packet.verdict != PV_HELD)
			send_own(tx, &packet, &entry->note.endpoint,
				 entry->packet.probe ? &counters->probes : traffic);
	}
}

static bool is_own_probe(const struct pv_tx *tx, const struct pv_packet *packet)
{
	return tx->punter != NULL && packet->buffer != NULL &&
	       ((const struct rte_mbuf *)packet->buffer)->port == OWN_PROBE;
}

/* Feedback was never received, so it is sent and counted apart from the packets that were held. */
void pv_tx_dispatch_polled(struct pv_tx *tx, struct pv_packet *packets, unsigned int n)
{
	unsigned int n_held = 0;
	uint32_t busy = 0;

	for (unsigned int i = 0; i < n; i++) {
		int port;

		if (PV_UNLIKELY(is_own_probe(tx, &packets[i]))) {
			send_own(tx, &packets[i], NULL, &tx->io->counters.probes);
			continue;
		}
		if (packets[i].buffer != NULL) {
			packets[n_held++] = packets[i];
			continue;
		}
		tx->io->counters.feedback_made++;
		port = enqueue_feedback(tx, &packets[i]);
		if (port == PV_NO_PORT)
			tx->io->counters.feedback_unsent++;
		else
			busy |= UINT32_C(1) << port;
	}
	PV_FOR_EACH_BIT(port, busy)
		transmit(tx, port, &tx->io->counters.feedback_unsent);
	pv_tx_dispatch(tx, packets, n_held);
}

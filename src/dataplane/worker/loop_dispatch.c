/* SPDX-License-Identifier: BSD-3-Clause */
/* The way out: carry out the worker's verdicts, wrap, and transmit. */
#include "dataplane/worker/loop_state.h"

/* What becomes of a packet, and its port if it leaves. */
struct outcome {
	enum pv_verdict verdict;
	unsigned int port;
};

PV_INLINE bool leaves(struct outcome outcome)
{
	return outcome.verdict == PV_FORWARD || outcome.verdict == PV_DELIVER;
}

/* Whether a worker's verdict says something of the neighbor, and not just of this node's state. */
static bool blames_sender(enum pv_verdict verdict)
{
	switch (verdict) {
	case PV_DROP_CRYPTO_FAILED:
	case PV_DROP_GROUP_EVICTED:
	case PV_DROP_GROUP_INCOMPLETE:
	case PV_DROP_NO_HEADROOM:
	case PV_DROP_QUEUE_FULL:
	case PV_DROP_REPLAY_FULL:
	case PV_DROP_STARTING:
		return false;
	default:
		return verdict >= PV_DROP_FIRST;
	}
}

static void blame_sender(struct pv_loop *loop, const struct pv_packet *packet)
{
	struct pv_link_account *account = pv_wires_account(&loop->wires, packet->interface);

	if (account != NULL && blames_sender(packet->verdict))
		account->invalid[packet->verdict]++;
}

static enum pv_verdict wrap_for_lan(struct pv_loop *loop, struct pv_packet *packet)
{
	/* A fragment that the gateway has made has no session, and was admitted whole. */
	enum pv_verdict verdict =
		packet->session != NULL ? pv_lan_admit(&loop->lan, packet) : PV_DELIVER;

	if (verdict != PV_DELIVER)
		return verdict;
	return loop->wires.host != NULL ? pv_gateway_deliver(&loop->gateway, packet, loop->time_ns)
					: pv_lan_wrap(&loop->lan, packet);
}

PV_INLINE enum pv_verdict wrap_for_link(const struct pv_link *link, struct pv_packet *packet)
{
	enum pv_verdict verdict = pv_link_wrap(link, packet);

	if (verdict != PV_FORWARD)
		return verdict;
	if (PV_UNLIKELY(link->port_sums)) {
		struct rte_mbuf *frame = packet->buffer;

		/* Other flags say whose the buffer is. */
		frame->ol_flags |= RTE_MBUF_F_TX_IPV6 | RTE_MBUF_F_TX_UDP_CKSUM;
		frame->l2_len = pv_framing_len(link->form.vlan);
		frame->l3_len = sizeof(struct pv_ipv6);
	}
	return link->next_hop == NULL || pv_frame_address(packet, link->next_hop)
		       ? PV_FORWARD
		       : PV_DROP_NO_NEIGHBOR;
}

/* Makes a frame of a packet that the worker let through, and finds its port. */
PV_INLINE struct outcome wrap(struct pv_loop *loop, struct pv_packet *packet)
{
	const struct pv_link *link;
	enum pv_verdict verdict;

	if (packet->verdict == PV_DELIVER)
		return (struct outcome){ wrap_for_lan(loop, packet),
					 (unsigned int)pv_loop_lan_port(loop) };
	if (packet->verdict != PV_FORWARD) {
		if (packet->verdict != PV_HELD)
			packet->verdict = pv_loop_divert(loop, packet);
		return (struct outcome){ .verdict = packet->verdict };
	}
	link = pv_underlay_link(&loop->wires.underlay, packet->interface);
	if (link == NULL)
		return (struct outcome){ .verdict = PV_DROP_UNKNOWN_LINK };
	verdict = wrap_for_link(link, packet);
	if (PV_UNLIKELY(verdict == PV_DROP_NO_NEIGHBOR))
		verdict = pv_local_stack_wait(loop->wires.host, link->next_hop, packet,
					      loop->time_ns);
	return (struct outcome){ verdict, (unsigned int)link->port };
}

static struct outcome wrap_and_trace(struct pv_loop *loop, struct pv_packet *packet)
{
	struct pv_trace_record record = pv_loop_describe(loop, packet, PV_NO_PORT);
	const struct outcome outcome = wrap(loop, packet);

	record.verdict = leaves(outcome) && pv_port_is_down(loop->setup.ports[outcome.port])
				 ? PV_DROP_LINK_DOWN
				 : outcome.verdict;
	pv_loop_trace(loop, packet, &record);
	return outcome;
}

PV_INLINE void enqueue(struct pv_loop *loop, int port, const struct pv_packet *packet)
{
	struct pv_port_queue *queue = &loop->queues[port];

	queue->frames[queue->count++] = pv_frame_finish(packet);
}

/* Empties a port's queue. Returns how many frames the port took, and adds the rest to @unsent. */
static uint16_t transmit(struct pv_loop *loop, size_t index, uint64_t *unsent)
{
	struct pv_port *port = loop->setup.ports[index];
	struct pv_port_queue *queue = &loop->queues[index];
	uint16_t sent = port->transmit(port, queue->frames, queue->count);

	if (sent < queue->count) {
		rte_pktmbuf_free_bulk(queue->frames + sent, queue->count - sent);
		*unsent += queue->count - sent;
	}
	queue->count = 0;
	return sent;
}

void pv_loop_dispatch(struct pv_loop *loop, struct pv_packet *packets, unsigned int n)
{
	const bool traced = pv_loop_is_traced(loop);
	uint64_t *count = loop->counters.verdict;
	uint32_t busy = 0;

	for (unsigned int i = 0; i < n; i++) {
		const struct outcome outcome = PV_UNLIKELY(traced)
						       ? wrap_and_trace(loop, &packets[i])
						       : wrap(loop, &packets[i]);

		if (leaves(outcome)) {
			enqueue(loop, (int)outcome.port, &packets[i]);
			busy |= UINT32_C(1) << outcome.port;
		} else if (outcome.verdict != PV_HELD) {
			blame_sender(loop, &packets[i]);
			pv_loop_drop(loop, packets[i].buffer, outcome.verdict);
		}
	}
	PV_FOR_EACH_BIT(port, busy) {
		uint16_t sent =
			transmit(loop, port, &count[pv_port_refusal(loop->setup.ports[port])]);

		count[(int)port == pv_loop_lan_port(loop) ? PV_DELIVER : PV_FORWARD] += sent;
	}
}

/* Copies a packet that the worker made into a frame, and queues it. Returns its port. */
static int enqueue_feedback(struct pv_loop *loop, struct pv_packet *packet)
{
	const struct pv_link *link = pv_underlay_link(&loop->wires.underlay, packet->interface);
	struct rte_mbuf *frame = NULL;

	if (packet->verdict == PV_FORWARD && link != NULL && !loop->setup.discard_feedback)
		frame = pv_frame_new(loop->setup.pool, packet->data, packet->len);
	if (frame == NULL)
		return PV_NO_PORT;
	packet->buffer = frame;
	packet->data = rte_pktmbuf_mtod(frame, uint8_t *);
	packet->headroom = frame->data_off;
	if (wrap_for_link(link, packet) != PV_FORWARD) {
		rte_pktmbuf_free(frame);
		return PV_NO_PORT;
	}
	enqueue(loop, link->port, packet);
	return link->port;
}

void pv_loop_send_own(struct pv_loop *loop, struct pv_packet *packet,
		      struct pv_own_traffic *counters)
{
	const struct pv_link *link = pv_underlay_link(&loop->wires.underlay, packet->interface);

	if (packet->verdict != PV_FORWARD || link == NULL ||
	    wrap_for_link(link, packet) != PV_FORWARD) {
		rte_pktmbuf_free(packet->buffer);
		counters->unsent++;
		return;
	}
	enqueue(loop, link->port, packet);
	counters->sent += transmit(loop, (size_t)link->port, &counters->unsent);
}

static bool is_own_probe(const struct pv_loop *loop, const struct pv_packet *packet)
{
	return loop->probe_budgets != NULL && packet->buffer != NULL &&
	       ((const struct rte_mbuf *)packet->buffer)->port == PV_OWN_PROBE;
}

/* Feedback was never received, so it is sent and counted apart from the packets that were held. */
void pv_loop_dispatch_polled(struct pv_loop *loop, struct pv_packet *packets, unsigned int n)
{
	unsigned int n_held = 0;
	uint32_t busy = 0;

	for (unsigned int i = 0; i < n; i++) {
		int port;

		if (PV_UNLIKELY(is_own_probe(loop, &packets[i]))) {
			pv_loop_send_own(loop, &packets[i], &loop->counters.probes);
			continue;
		}
		if (packets[i].buffer != NULL) {
			packets[n_held++] = packets[i];
			continue;
		}
		loop->counters.feedback_made++;
		port = enqueue_feedback(loop, &packets[i]);
		if (port == PV_NO_PORT)
			loop->counters.feedback_unsent++;
		else
			busy |= UINT32_C(1) << port;
	}
	PV_FOR_EACH_BIT(port, busy)
		transmit(loop, port, &loop->counters.feedback_unsent);
	pv_loop_dispatch(loop, packets, n_held);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* The way in: receive, unwrap, and let the worker judge. Every frame has one owner at a time. */
#include "core/session.h"
#include "dataplane/worker/loop_state.h"

static bool host_takes(struct pv_loop *loop, int port, struct pv_packet *packet)
{
	struct pv_headers headers;

	return loop->wires.host != NULL && pv_headers_read(packet, &headers) &&
	       pv_local_stack_take(loop->wires.host, port, packet, &headers, loop->time_ns);
}

/* Like the next three, it returns PV_HELD if the host or the gateway has taken the frame. */
static enum pv_verdict unwrap_from_live_lan(struct pv_loop *loop, int port,
					    struct pv_packet *packet)
{
	const struct pv_ether *ether = (const struct pv_ether *)packet->data;
	struct pv_headers headers;
	enum pv_verdict verdict;

	if (!pv_headers_read(packet, &headers))
		return PV_DROP_TRUNCATED;
	if (pv_local_stack_take(loop->wires.host, port, packet, &headers, loop->time_ns))
		return PV_HELD;
	verdict = pv_lan_unwrap_read(&loop->lan, packet, &headers);
	if (verdict == PV_DROP_TOO_BIG)
		return pv_gateway_too_big(&loop->gateway, packet, &ether->from, loop->time_ns);
	return verdict;
}

static enum pv_verdict unwrap_from_lan(struct pv_loop *loop, int port, struct pv_packet *packet)
{
	const enum pv_verdict verdict = loop->wires.host != NULL
						? unwrap_from_live_lan(loop, port, packet)
						: pv_lan_unwrap(&loop->lan, packet);
	const struct pv_link *link;

	if (verdict != PV_FORWARD)
		return verdict;
	/* Drivers always receive at DPDK's default of 128, so a longer header means a move. */
	link = pv_underlay_link(&loop->wires.underlay, packet->session->egress);
	return pv_packet_make_headroom(packet, link->template_len + packet->session->header_len)
		       ? PV_FORWARD
		       : PV_DROP_NO_HEADROOM;
}

PV_INLINE enum pv_verdict unwrap_from_link(struct pv_loop *loop, int port, struct pv_packet *packet)
{
	const enum pv_verdict verdict = pv_underlay_unwrap(&loop->wires.underlay, port, packet,
							   pv_frame_is_summed(packet->buffer));

	if (PV_UNLIKELY(verdict == PV_DROP_NOT_PATHVAL) && host_takes(loop, port, packet))
		return PV_HELD;
	return verdict;
}

PV_INLINE enum pv_verdict unwrap(struct pv_loop *loop, int port, bool from_lan,
				 struct pv_packet *packet)
{
	const struct pv_mac *to = (const struct pv_mac *)packet->data;

	if (loop->wires.host != NULL && packet->len >= sizeof(struct pv_ether) &&
	    PV_UNLIKELY(memcmp(to, &loop->setup.ports[port]->mac, sizeof(*to)) != 0))
		return pv_mac_is_group(to) && host_takes(loop, port, packet) ? PV_HELD
									     : PV_DROP_OTHER_MAC;
	return from_lan ? unwrap_from_lan(loop, port, packet)
			: unwrap_from_link(loop, port, packet);
}

void pv_loop_work_on(struct pv_loop *loop, bool from_lan, struct pv_packet *packets, unsigned int n)
{
	(from_lan ? pv_worker_send : pv_worker_receive)(loop->worker, packets, n, loop->time_ns);
	pv_loop_dispatch(loop, packets, n);
}

static void handle(struct pv_loop *loop, int port, struct rte_mbuf **frames, unsigned int n,
		   bool spread)
{
	const bool from_lan = port == pv_loop_lan_port(loop);
	struct pv_packet packets[PV_BURST];
	unsigned int count = 0;

	loop->counters.received += n;
	/* The outer headers and the front of pathval's. A protocol fetches its hop's field. */
	for (unsigned int i = 0; i < n; i++)
		pv_prefetch(rte_pktmbuf_mtod(frames[i], void *), PV_CACHE_LINE + 1);
	for (unsigned int i = 0; i < n; i++) {
		struct pv_packet *packet = &packets[count];
		enum pv_verdict verdict = PV_DROP_TOO_BIG;

		if (pv_frame_describe(frames[i], packet))
			verdict = unwrap(loop, port, from_lan, packet);
		if (verdict == PV_FORWARD)
			count++;
		else if (verdict != PV_HELD)
			pv_loop_drop_at_port(loop, port, packet, verdict);
	}
	if (spread)
		count = pv_loop_hand_off(loop, port, packets, count);
	pv_loop_work_on(loop, from_lan, packets, count);
}

/* Moves up to a burst from the front of a queue. */
static unsigned int dequeue(struct pv_gateway_queue *queue, struct rte_mbuf **frames)
{
	const unsigned int n = PV_MIN(queue->count, PV_BURST);

	memcpy(frames, queue->frames, n * sizeof(struct rte_mbuf *));
	queue->count -= n;
	memmove(queue->frames, queue->frames + n, queue->count * sizeof(struct rte_mbuf *));
	return n;
}

/* Handles a burst of what the gateway has made. Returns how many packets that was. */
static unsigned int handle_made(struct pv_loop *loop)
{
	struct rte_mbuf *frames[PV_BURST];
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	if (loop->gateway.to_paths.count != 0) {
		n = dequeue(&loop->gateway.to_paths, frames);
		handle(loop, pv_loop_lan_port(loop), frames, n, false);
		return n;
	}
	if (loop->gateway.to_lan.count == 0)
		return 0;
	n = dequeue(&loop->gateway.to_lan, frames);
	loop->counters.received += n;
	for (unsigned int i = 0; i < n; i++) {
		const bool whole = pv_frame_describe(frames[i], &packets[i]);

		packets[i].verdict = whole ? PV_DELIVER : PV_DROP_TOO_BIG;
	}
	pv_loop_dispatch(loop, packets, n);
	return n;
}

static void poll_host(struct pv_loop *loop, bool flush)
{
	struct rte_mbuf *undelivered[PV_LOCAL_STACK_MAX_WAITING];
	const size_t n = pv_local_stack_poll(loop->wires.host, loop->time_ns, flush, undelivered);

	for (size_t i = 0; i < n; i++)
		pv_gateway_give_up(&loop->gateway, undelivered[i], loop->time_ns);
}

unsigned int pv_loop_settle(struct pv_loop *loop, bool flush)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n, total = 0;

	do {
		if (PV_UNLIKELY(loop->n_answers != 0))
			pv_loop_answer_probes(loop);
		n = (flush ? pv_worker_flush : pv_worker_poll)(loop->worker, packets,
							       loop->time_ns);
		if (n != 0)
			pv_loop_dispatch_polled(loop, packets, n);
		else
			n = handle_made(loop);
		total += n;
		if (flush) /* a slow protocol may take seconds over all that it holds */
			pv_loop_beat(loop);
	} while (n != 0);
	if (loop->wires.host != NULL)
		poll_host(loop, flush);
	return total;
}

/* What comes from the other threads of a live node. Returns how many packets it moved. */
static unsigned int heed_crew(struct pv_loop *loop)
{
	struct pv_crew *crew = loop->setup.crew;
	unsigned int total = 0;

	if (PV_UNLIKELY(!pv_loop_has_adopted(loop))) {
		loop->time_ns = pv_loop_now_ns(loop);
		pv_loop_adopt(loop);
	}
	if (loop->setup.index == 0 && PV_UNLIKELY(!rte_ring_empty(crew->to_send))) {
		loop->time_ns = pv_loop_now_ns(loop);
		total = pv_loop_run_errands(loop);
		crew->blanks_owed += total;
		total += pv_loop_settle(loop, false);
	}
	if (loop->setup.index == 0 && PV_UNLIKELY(pv_crew_needs_restocking(crew)))
		pv_crew_restock(crew, loop->setup.pool);
	return total + (crew->count > 1 ? pv_loop_open_mail(loop) : 0);
}

unsigned int pv_loop_step(struct pv_loop *loop)
{
	unsigned int total = loop->setup.crew != NULL ? heed_crew(loop) : 0;

	pv_loop_beat(loop);
	for (unsigned int i = 0; i < loop->setup.port_config->n_ports; i++) {
		struct pv_port *port = loop->setup.ports[i];
		struct rte_mbuf *frames[PV_BURST];
		uint16_t n = port->receive != NULL ? port->receive(port, frames, PV_BURST) : 0;

		if (n == 0)
			continue;
		loop->time_ns = pv_loop_now_ns(loop);
		handle(loop, (int)i, frames, n, port->spread);
		total += n + pv_loop_settle(loop, false);
	}
	if (total != 0)
		return total;
	loop->time_ns = pv_loop_now_ns(loop);
	return pv_loop_settle(loop, false);
}

void pv_loop_flush(struct pv_loop *loop)
{
	while (loop->setup.crew != NULL && pv_loop_open_mail(loop) != 0)
		;
	loop->time_ns = pv_loop_now_ns(loop);
	pv_loop_settle(loop, true);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Receive, unwrap, let the worker judge, wrap, transmit. Every frame has one owner at a time. */
#include "loop_state.h"
#include "session.h"

static uint64_t now_ns(const struct pv_loop *loop)
{
	return loop->setup.clock_ns != NULL ? *loop->setup.clock_ns : pv_clock_ns(CLOCK_REALTIME);
}

static void finish(struct pv_loop *loop, struct rte_mbuf *frame, enum pv_verdict verdict)
{
	loop->counters.verdict[verdict]++;
	rte_pktmbuf_free(frame);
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
	const struct pv_link *link = pv_underlay_link(&loop->wires.underlay, packet->interface);

	if (link != NULL && blames_sender(packet->verdict))
		loop->wires.accounts[link - loop->wires.underlay.links].invalid[packet->verdict]++;
}

/* A record of a packet that has been to the worker, or else stopped at @port. It lacks the verdict.
 */
static struct pv_trace_record describe(const struct pv_loop *loop, const struct pv_packet *packet,
				       int port)
{
	struct pv_trace_record record = {
		.time_ns = loop->time_ns,
		.session = packet->session != NULL ? packet->session->index : PV_NO_SESSION,
		.len = packet->len,
		.interface = packet->interface,
		.port = (int16_t)port,
		.worker = (uint8_t)loop->setup.index,
		.leaving = port == PV_NO_PORT && packet->verdict == PV_FORWARD,
	};

	if (packet->session != NULL)
		record.protocol = packet->session->protocol->id;
	else if (port == PV_NO_PORT && packet->verdict != PV_DELIVER &&
		 packet->len >= sizeof(struct pv_header))
		record.protocol = ((const struct pv_header *)packet->data)->protocol;
	return record;
}

static bool is_traced(const struct pv_loop *loop)
{
	return loop->setup.watch != NULL || pv_crew_is_traced(loop->setup.crew);
}

static void trace(const struct pv_loop *loop, const struct pv_packet *packet,
		  const struct pv_trace_record *record)
{
	if (record->verdict == PV_HELD)
		return;
	if (loop->setup.watch != NULL)
		loop->setup.watch(loop->setup.context, packet->buffer, record);
	else
		pv_crew_trace(loop->setup.crew, record);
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
PV_INLINE enum pv_verdict wrap(struct pv_loop *loop, struct pv_packet *packet, int *port)
{
	const struct pv_link *link;
	enum pv_verdict verdict;

	if (packet->verdict == PV_DELIVER) {
		*port = loop->setup.wiring->lan.next_hop.port;
		return wrap_for_lan(loop, packet);
	}
	if (packet->verdict != PV_FORWARD) {
		if (packet->verdict != PV_HELD)
			packet->verdict = pv_loop_divert(loop, packet);
		return packet->verdict;
	}
	link = pv_underlay_link(&loop->wires.underlay, packet->interface);
	if (link == NULL)
		return PV_DROP_UNKNOWN_LINK;
	*port = link->port;
	verdict = wrap_for_link(link, packet);
	if (PV_UNLIKELY(verdict == PV_DROP_NO_NEIGHBOR))
		return pv_host_wait(loop->wires.host, link->next_hop, packet, loop->time_ns);
	return verdict;
}

static enum pv_verdict wrap_and_trace(struct pv_loop *loop, struct pv_packet *packet, int *port)
{
	struct pv_trace_record record = describe(loop, packet, PV_NO_PORT);
	const enum pv_verdict verdict = wrap(loop, packet, port);
	const bool leaves = verdict == PV_FORWARD || verdict == PV_DELIVER;

	record.verdict =
		leaves && pv_port_is_down(loop->setup.ports[*port]) ? PV_DROP_LINK_DOWN : verdict;
	trace(loop, packet, &record);
	return verdict;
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

/* Carries out the worker's verdicts on received packets. */
static void dispatch(struct pv_loop *loop, struct pv_packet *packets, unsigned int n)
{
	const bool traced = is_traced(loop);
	uint64_t *count = loop->counters.verdict;
	uint32_t busy = 0;

	for (unsigned int i = 0; i < n; i++) {
		int port = 0; /* read only for a packet that leaves */
		enum pv_verdict verdict = PV_UNLIKELY(traced)
						  ? wrap_and_trace(loop, &packets[i], &port)
						  : wrap(loop, &packets[i], &port);

		if (verdict == PV_FORWARD || verdict == PV_DELIVER) {
			enqueue(loop, port, &packets[i]);
			busy |= UINT32_C(1) << port;
		} else if (verdict != PV_HELD) {
			blame_sender(loop, &packets[i]);
			finish(loop, packets[i].buffer, verdict);
		}
	}
	PV_FOR_EACH_BIT(port, busy) {
		uint16_t sent =
			transmit(loop, port, &count[pv_port_refusal(loop->setup.ports[port])]);

		count[(int)port == loop->setup.wiring->lan.next_hop.port ? PV_DELIVER
									 : PV_FORWARD] += sent;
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
	dispatch(loop, packets, n_held);
}

/* Like the next two, it returns PV_HELD if the host or the gateway has taken the frame. */
static enum pv_verdict unwrap_from_lan(struct pv_loop *loop, int port, struct pv_packet *packet)
{
	const struct pv_ether *ether = (const struct pv_ether *)packet->data;
	const struct pv_link *link;
	enum pv_verdict verdict;

	if (loop->wires.host != NULL && pv_host_take(loop->wires.host, port, packet, loop->time_ns))
		return PV_HELD;
	verdict = pv_lan_unwrap(&loop->lan, packet);
	if (verdict == PV_DROP_TOO_BIG && loop->wires.host != NULL)
		return pv_gateway_too_big(&loop->gateway, packet, &ether->from, loop->time_ns);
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

	if (PV_UNLIKELY(verdict == PV_DROP_NOT_PATHVAL) && loop->wires.host != NULL &&
	    pv_host_take(loop->wires.host, port, packet, loop->time_ns))
		return PV_HELD;
	return verdict;
}

PV_INLINE enum pv_verdict unwrap(struct pv_loop *loop, int port, bool from_lan,
				 struct pv_packet *packet)
{
	const struct pv_mac *to = (const struct pv_mac *)packet->data;

	if (loop->wires.host != NULL && packet->len >= sizeof(struct pv_ether) &&
	    PV_UNLIKELY(memcmp(to, &loop->setup.ports[port]->mac, sizeof(*to)) != 0))
		return pv_mac_is_group(to) &&
				       pv_host_take(loop->wires.host, port, packet, loop->time_ns)
			       ? PV_HELD
			       : PV_DROP_OTHER_MAC;
	return from_lan ? unwrap_from_lan(loop, port, packet)
			: unwrap_from_link(loop, port, packet);
}

static void drop_at_port(struct pv_loop *loop, int port, const struct pv_packet *packet,
			 enum pv_verdict verdict)
{
	if (PV_UNLIKELY(is_traced(loop))) {
		struct pv_trace_record record = describe(loop, packet, port);

		record.verdict = verdict;
		trace(loop, packet, &record);
	}
	finish(loop, packet->buffer, verdict);
}

/* Passes the packets of other workers' flows on to those. Returns how many are left. */
static unsigned int hand_off(struct pv_loop *loop, int port, struct pv_packet *packets,
			     unsigned int n)
{
	struct pv_crew *crew = loop->setup.crew;
	uint32_t others = 0;
	struct pv_packet all[PV_BURST];
	unsigned int kept = 0;

	for (unsigned int i = 0; i < n; i++) {
		all[i] = packets[i];
		if (pv_crew_owner(crew, all[i].flow) == loop->setup.index)
			packets[kept++] = all[i];
		else
			others |= UINT32_C(1) << i;
	}
	while (others != 0) {
		const unsigned int owner = pv_crew_owner(crew, all[__builtin_ctz(others)].flow);
		struct pv_packet theirs[PV_BURST];
		unsigned int count = 0, taken;

		PV_FOR_EACH_BIT(i, others) {
			if (pv_crew_owner(crew, all[i].flow) == owner) {
				theirs[count++] = all[i];
				others &= ~(UINT32_C(1) << i);
			}
		}
		taken = rte_ring_enqueue_burst_elem(crew->mailboxes[owner].packets, theirs,
						    sizeof(*theirs), count, NULL);
		loop->counters.handed_off += taken;
		for (; taken < count; taken++)
			drop_at_port(loop, port, &theirs[taken], PV_DROP_QUEUE_FULL);
	}
	return kept;
}

static void work_on(struct pv_loop *loop, bool from_lan, struct pv_packet *packets, unsigned int n)
{
	(from_lan ? pv_worker_send : pv_worker_receive)(loop->worker, packets, n, loop->time_ns);
	dispatch(loop, packets, n);
}

static void handle(struct pv_loop *loop, int port, struct rte_mbuf **frames, unsigned int n,
		   bool spread)
{
	const bool from_lan = port == loop->setup.wiring->lan.next_hop.port;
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
			drop_at_port(loop, port, packet, verdict);
	}
	if (spread)
		count = hand_off(loop, port, packets, count);
	work_on(loop, from_lan, packets, count);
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
		handle(loop, loop->setup.wiring->lan.next_hop.port, frames, n, false);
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
	dispatch(loop, packets, n);
	return n;
}

/* Runs the timers, and everything that follows from the last burst. */
static unsigned int settle(struct pv_loop *loop, bool flush)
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
	} while (n != 0);
	if (loop->wires.host != NULL)
		pv_host_poll(loop->wires.host, loop->time_ns, flush);
	return total;
}

/* The other worker may have had another revision, so its sessions count for nothing here. */
static unsigned int route_again(struct pv_loop *loop, struct pv_packet *packets, unsigned int n)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < n; i++) {
		const enum pv_verdict verdict = pv_lan_route(&loop->lan, &packets[i]);

		if (verdict == PV_FORWARD)
			packets[kept++] = packets[i];
		else
			drop_at_port(loop, loop->setup.wiring->lan.next_hop.port, &packets[i],
				     verdict);
	}
	return kept;
}

/* Takes in what the other workers have passed on. Returns how many packets it moved. */
static unsigned int open_mail(struct pv_loop *loop)
{
	const struct pv_mailbox *mailbox = &loop->setup.crew->mailboxes[loop->setup.index];
	struct pv_packet packets[PV_BURST];
	unsigned int n, total;
	struct pv_news news;

	for (n = 0; n < PV_BURST && rte_ring_dequeue_elem(mailbox->news, &news, sizeof(news)) == 0;
	     n++)
		pv_host_learn(loop->wires.host, &news, now_ns(loop));
	total = n = rte_ring_dequeue_burst_elem(mailbox->packets, packets, sizeof(*packets),
						PV_BURST, NULL);
	for (unsigned int first = 0, end; first < n; first = end) {
		const bool from_lan = packets[first].interface == 0;

		for (end = first + 1; end < n && (packets[end].interface == 0) == from_lan;)
			end++;
		loop->time_ns = now_ns(loop);
		work_on(loop, from_lan, packets + first,
			from_lan ? route_again(loop, packets + first, end - first) : end - first);
		total += settle(loop, false);
	}
	return total;
}

/* What comes from the other threads of a live node. Returns how many packets it moved. */
static unsigned int heed_crew(struct pv_loop *loop)
{
	const struct pv_crew *crew = loop->setup.crew;
	unsigned int total = 0;

	if (PV_UNLIKELY(!pv_loop_has_adopted(loop))) {
		loop->time_ns = now_ns(loop);
		pv_loop_adopt(loop);
	}
	if (loop->setup.index == 0 && PV_UNLIKELY(!rte_ring_empty(crew->to_send))) {
		loop->time_ns = now_ns(loop);
		total = pv_loop_run_errands(loop);
		total += settle(loop, false);
	}
	return total + (crew->count > 1 ? open_mail(loop) : 0);
}

unsigned int pv_loop_step(struct pv_loop *loop)
{
	unsigned int total = loop->setup.crew != NULL ? heed_crew(loop) : 0;

	for (unsigned int i = 0; i < loop->setup.wiring->n_ports; i++) {
		struct pv_port *port = loop->setup.ports[i];
		struct rte_mbuf *frames[PV_BURST];
		uint16_t n = port->receive != NULL ? port->receive(port, frames, PV_BURST) : 0;

		if (n == 0)
			continue;
		loop->time_ns = now_ns(loop);
		handle(loop, (int)i, frames, n, port->spread);
		total += n + settle(loop, false);
	}
	if (total != 0)
		return total;
	loop->time_ns = now_ns(loop);
	return settle(loop, false);
}

void pv_loop_flush(struct pv_loop *loop)
{
	while (loop->setup.crew != NULL && open_mail(loop) != 0)
		;
	loop->time_ns = now_ns(loop);
	settle(loop, true);
}

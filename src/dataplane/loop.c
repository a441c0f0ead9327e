/* SPDX-License-Identifier: BSD-3-Clause */
/* Receive, unwrap, let the worker judge, wrap, transmit. Every frame has one owner at a time. */
#include <stdlib.h>

#include "lan.h"
#include "loop.h"
#include "session.h"
#include "underlay.h"

/* Frames on their way out of one port. It is emptied after every burst. */
struct queue {
	struct rte_mbuf *frames[PV_BURST];
	uint16_t count;
};

struct pv_loop {
	struct pv_loop_setup setup;
	struct pv_worker *worker;
	struct pv_underlay underlay;
	struct pv_routes *routes;
	struct pv_lan lan;
	struct pv_counters counters;
	uint64_t *invalid; /* by the interface that they came by; the LAN has 0 */
	struct queue queues[PV_MAX_PORTS];
};

_Static_assert(PV_MAX_PORTS <= 32, "ports are tracked in a 32-bit mask");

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

/* Makes a frame of a packet that the worker let through, and finds its port. */
PV_INLINE enum pv_verdict wrap(const struct pv_loop *loop, struct pv_packet *packet, int *port)
{
	const struct pv_link *link;

	if (packet->verdict == PV_DELIVER) {
		*port = loop->setup.wiring->lan.port;
		return pv_lan_wrap(&loop->lan, packet);
	}
	if (packet->verdict != PV_FORWARD)
		return packet->verdict;
	link = pv_underlay_link(&loop->underlay, packet->interface);
	if (link == NULL)
		return PV_DROP_UNKNOWN_LINK;
	*port = link->port;
	return pv_link_wrap(link, packet);
}

PV_INLINE void enqueue(struct pv_loop *loop, int port, const struct pv_packet *packet)
{
	struct queue *queue = &loop->queues[port];

	queue->frames[queue->count++] = pv_frame_finish(packet);
}

/* Empties a port's queue. Returns how many frames the port took, and adds the rest to @unsent. */
static uint16_t transmit(struct pv_loop *loop, size_t index, uint64_t *unsent)
{
	struct pv_port *port = loop->setup.ports[index];
	struct queue *queue = &loop->queues[index];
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
	uint64_t *count = loop->counters.verdict;
	uint32_t busy = 0;

	for (unsigned int i = 0; i < n; i++) {
		int port = PV_NO_PORT;
		enum pv_verdict verdict = wrap(loop, &packets[i], &port);

		if (verdict == PV_FORWARD || verdict == PV_DELIVER) {
			enqueue(loop, port, &packets[i]);
			busy |= UINT32_C(1) << port;
		} else if (verdict != PV_HELD) {
			if (blames_sender(packets[i].verdict) &&
			    packets[i].interface < loop->underlay.n_interfaces)
				loop->invalid[packets[i].interface]++;
			finish(loop, packets[i].buffer, verdict);
		}
	}
	PV_FOR_EACH_BIT(port, busy) {
		uint16_t sent = transmit(loop, port, &count[PV_DROP_TX_FULL]);

		count[(int)port == loop->setup.wiring->lan.port ? PV_DELIVER : PV_FORWARD] += sent;
	}
}

/* Copies a packet that the worker made into a frame, and queues it. Returns its port. */
static int enqueue_feedback(struct pv_loop *loop, struct pv_packet *packet)
{
	struct rte_mbuf *frame = NULL;
	int port = PV_NO_PORT;

	if (packet->verdict == PV_FORWARD && !loop->setup.discard_feedback)
		frame = pv_frame_new(loop->setup.pool, packet->data, packet->len);
	if (frame == NULL)
		return PV_NO_PORT;
	packet->buffer = frame;
	packet->data = rte_pktmbuf_mtod(frame, uint8_t *);
	packet->headroom = frame->data_off;
	if (wrap(loop, packet, &port) != PV_FORWARD) {
		rte_pktmbuf_free(frame);
		return PV_NO_PORT;
	}
	enqueue(loop, port, packet);
	return port;
}

/* Feedback was never received, so it is sent and counted apart from the packets that were held. */
static void dispatch_polled(struct pv_loop *loop, struct pv_packet *packets, unsigned int n)
{
	unsigned int n_held = 0;
	uint32_t busy = 0;

	for (unsigned int i = 0; i < n; i++) {
		int port;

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

static enum pv_verdict unwrap_from_lan(const struct pv_loop *loop, struct pv_packet *packet)
{
	enum pv_verdict verdict = pv_lan_unwrap(&loop->lan, packet);

	/* Drivers always receive at DPDK's default of 128, so a longer header means a move. */
	if (verdict == PV_FORWARD &&
	    !pv_packet_make_headroom(packet, sizeof(struct pv_outer) + packet->session->header_len))
		return PV_DROP_NO_HEADROOM;
	return verdict;
}

static void handle(struct pv_loop *loop, int port, struct rte_mbuf **frames, unsigned int n,
		   uint64_t time_ns)
{
	const bool from_lan = port == loop->setup.wiring->lan.port;
	struct pv_packet packets[PV_BURST];
	unsigned int count = 0;

	loop->counters.received += n;
	for (unsigned int i = 0; i < n; i++)
		rte_prefetch0(rte_pktmbuf_mtod(frames[i], void *));
	for (unsigned int i = 0; i < n; i++) {
		struct pv_packet *packet = &packets[count];
		enum pv_verdict verdict = PV_DROP_TOO_BIG;

		if (pv_frame_describe(frames[i], packet))
			verdict = from_lan ? unwrap_from_lan(loop, packet)
					   : pv_underlay_unwrap(&loop->underlay, port, packet);
		if (verdict == PV_FORWARD)
			count++;
		else
			finish(loop, frames[i], verdict);
	}
	(from_lan ? pv_worker_send : pv_worker_receive)(loop->worker, packets, count, time_ns);
	dispatch(loop, packets, count);
}

static unsigned int poll_worker(struct pv_loop *loop, uint64_t time_ns, bool flush)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n, total = 0;

	while ((n = (flush ? pv_worker_flush : pv_worker_poll)(loop->worker, packets, time_ns)) !=
	       0) {
		dispatch_polled(loop, packets, n);
		total += n;
	}
	return total;
}

unsigned int pv_loop_step(struct pv_loop *loop)
{
	unsigned int total = 0;

	for (unsigned int i = 0; i < loop->setup.wiring->n_ports; i++) {
		struct pv_port *port = loop->setup.ports[i];
		struct rte_mbuf *frames[PV_BURST];
		uint16_t n = port->receive != NULL ? port->receive(port, frames, PV_BURST) : 0;
		uint64_t time_ns;

		if (n == 0)
			continue;
		time_ns = now_ns(loop);
		handle(loop, (int)i, frames, n, time_ns);
		total += n + poll_worker(loop, time_ns, false);
	}
	return total != 0 ? total : poll_worker(loop, now_ns(loop), false);
}

void pv_loop_flush(struct pv_loop *loop)
{
	poll_worker(loop, now_ns(loop), true);
}

static int attach(struct pv_loop *loop, struct pv_error *error)
{
	const struct pv_wiring *wiring = loop->setup.wiring;
	struct pv_mac macs[PV_MAX_PORTS];

	for (unsigned int i = 0; i < wiring->n_ports; i++)
		macs[i] = loop->setup.ports[i]->mac;
	if (pv_underlay_init(&loop->underlay, wiring, macs) < 0)
		return pv_fail_memory(error);
	loop->invalid = calloc(loop->underlay.n_interfaces + 1, sizeof(*loop->invalid));
	if (loop->invalid == NULL)
		return pv_fail_memory(error);
	if (wiring->lan.port != PV_NO_PORT) {
		loop->routes = pv_routes_new(wiring->routes, wiring->n_routes, error);
		if (loop->routes == NULL)
			return -ENOMEM;
		loop->lan.routes = loop->routes;
		loop->lan.mtu = loop->setup.ports[wiring->lan.port]->mtu;
		memcpy(&loop->lan.ether.dst_addr, &wiring->lan.mac, sizeof(struct pv_mac));
		memcpy(&loop->lan.ether.src_addr, &macs[wiring->lan.port], sizeof(struct pv_mac));
	}
	loop->worker = pv_worker_new(loop->setup.node, error);
	return loop->worker == NULL ? -ENOMEM : 0;
}

struct pv_loop *pv_loop_new(const struct pv_loop_setup *setup, struct pv_error *error)
{
	struct pv_loop *loop = calloc(1, sizeof(*loop));

	if (loop == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	loop->setup = *setup;
	if (attach(loop, error) < 0) {
		pv_loop_free(loop);
		return NULL;
	}
	return loop;
}

void pv_loop_free(struct pv_loop *loop)
{
	if (loop == NULL)
		return;
	pv_worker_free(loop->worker);
	pv_routes_free(loop->routes);
	pv_underlay_clear(&loop->underlay);
	free(loop->invalid);
	free(loop);
}

const struct pv_counters *pv_loop_counters(const struct pv_loop *loop)
{
	return &loop->counters;
}

bool pv_loop_neighbor(const struct pv_loop *loop, size_t index, struct pv_neighbor *neighbor)
{
	const struct pv_wiring *wiring = loop->setup.wiring;

	if (index >= wiring->n_links)
		return false;
	*neighbor = (struct pv_neighbor){ wiring->links[index].peer,
					  loop->invalid[wiring->links[index].interface] };
	return true;
}

const struct pv_worker *pv_loop_worker(const struct pv_loop *loop)
{
	return loop->worker;
}

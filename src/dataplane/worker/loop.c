/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a worker's steps in their order: updates, the other threads' packets, ports and timers. */
#include <stdlib.h>

#include "dataplane/worker/divert.h"
#include "dataplane/worker/loop.h"
#include "dataplane/worker/rx.h"

struct pv_loop {
	struct pv_io io; /* first, so that share_neighbor() can find the loop */
	struct pv_tx tx;
	const uint64_t *clock_ns;
	uint64_t heartbeat;
	struct pv_routes *own_table; /* NULL if the loop shares one */

	/* The rest is for a live node. */
	struct pv_punter punter;
	struct pv_handoff *handoff;
	const struct pv_link_facts *link_facts;
	struct pv_links *spare_links;
	struct pv_meter *staged_meter;
	bool flushing;	   /* the other workers may have stopped, so none is handed a packet */
	bool links_staged; /* spare_links are the next ones, and not those from before a reload */

	struct pv_refusals refusals;
};

static void share_neighbor(struct pv_io *io, const struct pv_neighbor_update *update)
{
	pv_handoff_neighbor(((struct pv_loop *)io)->handoff, io->worker, update);
}

/* Fills in a new loop from @setup, and makes its links. */
static int attach(struct pv_loop *loop, const struct pv_loop_setup *setup, struct pv_error *error)
{
	const struct pv_port_config *config = setup->port_config;
	const struct pv_routes *table = setup->table;
	struct pv_live_worker *live = setup->live;
	struct pv_tx *tx = &loop->tx;

	loop->io = (struct pv_io){ .pool = setup->pool,
				   .side_times = setup->side_times,
				   .refusals = &loop->refusals,
				   .share = share_neighbor };
	memcpy(loop->io.ports, setup->ports, sizeof(loop->io.ports));
	loop->clock_ns = setup->clock_ns;
	loop->punter = (struct pv_punter){ .live = live, .rings = setup->punt_rings };
	loop->handoff = setup->handoff;
	loop->link_facts = setup->link_facts;
	*tx = (struct pv_tx){ .io = &loop->io,
			      .punter = live != NULL ? &loop->punter : NULL,
			      .tracer = setup->tracer,
			      .discard_feedback = setup->discard_feedback };
	tx->worker = live != NULL ? live->worker : pv_worker_new(setup->node, error);
	if (tx->worker == NULL)
		return -ENOMEM;
	tx->worker->takes_control = true;
	loop->io.worker = tx->worker->index;
	loop->io.sessions = tx->worker->snapshot->settings.gateway ? tx->worker->counters : NULL;
	if (live == NULL && config->lan.next_hop.port != PV_NO_PORT) {
		table = loop->own_table =
			pv_routes_new(config->prefixes, config->n_prefixes, error);
		if (table == NULL)
			return -ENOMEM;
	}
	tx->links = pv_links_new(&loop->io, config, table, live != NULL);
	if (tx->links == NULL)
		return pv_fail_memory(error);
	if (live != NULL) {
		tx->links->lan.routes = live->routes;
		pv_underlay_follow(&tx->links->underlay, loop->link_facts);
	}
	return 0;
}

struct pv_loop *pv_loop_new(const struct pv_loop_setup *setup, struct pv_error *error)
{
	struct pv_loop *loop = calloc(1, sizeof(*loop));

	if ((loop != NULL ? attach(loop, setup, error) : pv_fail_memory(error)) == 0)
		return loop;
	pv_loop_free(loop);
	return NULL;
}

void pv_loop_free(struct pv_loop *loop)
{
	if (loop == NULL)
		return;
	if (loop->punter.live == NULL)
		pv_worker_free(loop->tx.worker);
	pv_links_free(loop->tx.links);
	pv_links_free(loop->spare_links);
	pv_routes_free(loop->own_table);
	free(loop);
}

/* Shows the watchdog that the worker is not stuck. */
PV_INLINE void beat(struct pv_loop *loop)
{
	__atomic_store_n(&loop->heartbeat, loop->heartbeat + 1, __ATOMIC_RELAXED);
}

PV_INLINE void read_clock(struct pv_loop *loop)
{
	loop->io.now_ns = loop->clock_ns != NULL ? *loop->clock_ns : pv_clock_ns(CLOCK_REALTIME);
}

/* Lets a service take the judged packets that its appliance must see. Returns how many are left. */
PV_INLINE unsigned int divert(struct pv_loop *loop, struct pv_packet *packets, unsigned int n)
{
	if (loop->tx.links->service == NULL)
		return n;
	return pv_divert_judged(&loop->tx, loop->flushing ? NULL : loop->handoff, packets, n);
}

/* Lets the worker judge unwrapped packets, and carries out its verdicts. */
static void process(struct pv_loop *loop, bool from_lan, struct pv_packet *packets, unsigned int n)
{
	(from_lan ? pv_worker_send : pv_worker_receive)(loop->tx.worker, packets, n,
							loop->io.now_ns);
	pv_tx_dispatch(&loop->tx, packets, divert(loop, packets, n));
}

/* Hands off the packets from @port whose flows other workers own. Returns how many are left. */
static unsigned int hand_off(struct pv_loop *loop, int port, struct pv_packet *packets,
			     unsigned int n)
{
	struct pv_packet refused[PV_BURST];
	unsigned int n_refused = 0, kept;
	uint16_t flows[PV_BURST];

	for (unsigned int i = 0; i < n; i++)
		flows[i] = packets[i].flow;
	kept = pv_handoff_packets(loop->handoff, loop->io.worker, packets, flows, n, refused,
				  &n_refused);
	loop->io.counters.handed_off += n - kept - n_refused;
	for (unsigned int i = 0; i < n_refused; i++)
		pv_tx_drop_at_port(&loop->tx, port, &refused[i], PV_DROP_QUEUE_FULL);
	return kept;
}

/* Unwraps, validates and dispatches frames from @port. With @spread, other workers get a share. */
static void handle_frames(struct pv_loop *loop, int port, struct rte_mbuf **frames, unsigned int n,
			  bool spread)
{
	const struct pv_links *links = loop->tx.links;
	const bool from_appliance = links->service_ports >> port & 1;
	struct pv_packet packets[PV_BURST];

	n = pv_rx_unwrap(&loop->tx, port, frames, n, packets);
	for (unsigned int i = 0; links->service != NULL && i < n; i++)
		*pv_frame_ingress(&packets[i]) =
			from_appliance ? (uint32_t)port : packets[i].interface;
	if (from_appliance) {
		pv_divert(&loop->tx, loop->handoff, packets, n);
		return;
	}
	if (spread)
		n = hand_off(loop, port, packets, n);
	process(loop, port == links->lan_port, packets, n);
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

/* Handles a burst of the fragments and errors that the gateway has made. Returns their number. */
static unsigned int handle_gateway_queues(struct pv_loop *loop)
{
	struct pv_links *links = loop->tx.links;
	struct rte_mbuf *frames[PV_BURST];
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	if (links->gateway.to_paths.count != 0) {
		n = dequeue(&links->gateway.to_paths, frames);
		handle_frames(loop, links->lan_port, frames, n, false);
		return n;
	}
	if (links->gateway.to_lan.count == 0)
		return 0;
	n = dequeue(&links->gateway.to_lan, frames);
	loop->io.counters.received += n;
	for (unsigned int i = 0; i < n; i++) {
		const bool whole = pv_frame_describe(frames[i], &packets[i]);

		packets[i].verdict = whole ? PV_DELIVER : PV_DROP_TOO_BIG;
	}
	pv_tx_dispatch(&loop->tx, packets, n);
	return n;
}

/* Runs the local stack's timers, and reports the frames whose next hop never replied. */
static void poll_local_stack(struct pv_links *links, bool flush)
{
	struct rte_mbuf *undelivered[PV_LOCAL_STACK_MAX_WAITING];
	const size_t n = pv_local_stack_poll(links->stack, flush, undelivered);

	for (size_t i = 0; i < n; i++)
		pv_gateway_give_up(&links->gateway, undelivered[i]);
}

/*
 * Runs the timers and all that follows from the last burst. With @flush, it also gives up what
 * waits for a timer. Returns how many packets it moved.
 */
static unsigned int poll_all(struct pv_loop *loop, bool flush)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n, total = 0;

	do {
		if (PV_UNLIKELY(loop->punter.n_answers != 0)) {
			pv_tx_inject(&loop->tx, loop->punter.answers, loop->punter.n_answers);
			loop->punter.n_answers = 0;
		}
		n = (flush ? pv_worker_flush : pv_worker_poll)(loop->tx.worker, packets,
							       loop->io.now_ns);
		if (n != 0)
			pv_tx_dispatch_polled(&loop->tx, packets, divert(loop, packets, n));
		else
			n = handle_gateway_queues(loop);
		total += n;
		if (flush) /* a slow protocol may take seconds over all that it holds */
			beat(loop);
	} while (n != 0);
	if (loop->tx.links->service != NULL)
		pv_divert_poll(&loop->tx, flush);
	if (loop->tx.links->stack != NULL)
		poll_local_stack(loop->tx.links, flush);
	return total;
}

/*
 * Routes handed-off packets from the LAN again, since the worker that unwrapped them may have had
 * another snapshot. Returns how many packets have a session.
 */
static unsigned int route_again(struct pv_tx *tx, struct pv_packet *packets, unsigned int n)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < n; i++) {
		const enum pv_verdict verdict = pv_lan_route(&tx->links->lan, &packets[i]);

		if (verdict == PV_FORWARD)
			packets[kept++] = packets[i];
		else
			pv_tx_drop_at_port(tx, tx->links->lan_port, &packets[i], verdict);
	}
	return kept;
}

/* Takes in a burst of what the other workers have handed off. Returns how many packets it moved. */
static unsigned int take_handoffs(struct pv_loop *loop)
{
	struct rte_ring *updates = loop->handoff->neighbor_updates[loop->io.worker];
	struct pv_packet packets[PV_BURST];
	struct pv_neighbor_update update;
	unsigned int n, total;

	for (n = 0; n < PV_BURST && rte_ring_dequeue_elem(updates, &update, sizeof(update)) == 0;
	     n++) {
		read_clock(loop);
		pv_local_stack_learn(loop->tx.links->stack, &update);
	}
	total = n = rte_ring_dequeue_burst_elem(loop->handoff->packets[loop->io.worker], packets,
						sizeof(*packets), PV_BURST, NULL);
	for (unsigned int first = 0, end; first < n; first = end) {
		const bool from_lan = packets[first].interface == 0;

		for (end = first + 1; end < n && (packets[end].interface == 0) == from_lan &&
				      packets[end].verdict == packets[first].verdict;)
			end++;
		read_clock(loop);
		if (pv_is_diverted(&packets[first]))
			pv_divert_own(&loop->tx, packets + first, end - first);
		else
			process(loop, from_lan, packets + first,
				from_lan ? route_again(&loop->tx, packets + first, end - first)
					 : end - first);
		total += poll_all(loop, false);
	}
	return total;
}

int pv_loop_stage_links(struct pv_loop *loop, const struct pv_port_config *config,
			const struct pv_routes *table)
{
	pv_links_free(loop->spare_links);
	loop->spare_links = config != NULL ? pv_links_new(&loop->io, config, table, true) : NULL;
	loop->links_staged = loop->spare_links != NULL;
	return loop->links_staged || config == NULL ? 0 : -ENOMEM;
}

void pv_loop_stage_meter(struct pv_loop *loop, struct pv_meter *meter)
{
	loop->staged_meter = meter;
}

void pv_loop_adopt_meter(struct pv_loop *loop)
{
	loop->tx.meter = loop->staged_meter;
	if (loop->tx.meter != NULL)
		loop->tx.meter->generation = loop->tx.meter->next_generation;
}

/* Moves the worker on to the node's next snapshot, and after a reload to the staged links. */
static void adopt_update(struct pv_loop *loop, struct pv_live_worker *live)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	read_clock(loop);
	/* What the gateway makes for its paths meanwhile is routed only later, so it may wait. */
	while ((n = pv_worker_update_drain(&live->update, live->worker, packets,
					   loop->io.now_ns)) != 0) {
		pv_tx_dispatch_polled(&loop->tx, packets, divert(loop, packets, n));
		beat(loop);
	}
	if (loop->links_staged) {
		pv_links_inherit(loop->spare_links, loop->tx.links);
		loop->spare_links =
			__atomic_exchange_n(&loop->tx.links, loop->spare_links, __ATOMIC_RELEASE);
		loop->links_staged = false;
	}
	pv_underlay_follow(&loop->tx.links->underlay, loop->link_facts);
	pv_loop_adopt_meter(loop);
	pv_live_worker_adopt(live);
	loop->tx.links->lan.routes = live->routes;
}

/* For worker 0: sends a burst of the agent's packets. Returns how many packets it moved. */
static unsigned int inject(struct pv_loop *loop, struct pv_punt_rings *rings)
{
	struct pv_punt_entry entries[PV_BURST];
	const unsigned int n = rte_ring_dequeue_burst_elem(rings->from_agent, entries,
							   sizeof(*entries), PV_BURST, NULL);

	read_clock(loop);
	pv_tx_inject(&loop->tx, entries, n);
	rings->blanks_owed += n;
	return n + poll_all(loop, false);
}

/* Handles what comes from the other threads of a live node. Returns how many packets it moved. */
static unsigned int serve_other_threads(struct pv_loop *loop)
{
	struct pv_punt_rings *rings = loop->punter.rings;
	unsigned int total = 0;

	if (PV_UNLIKELY(pv_live_worker_has_update(loop->punter.live)))
		adopt_update(loop, loop->punter.live);
	if (loop->tx.meter != NULL)
		pv_meter_serve(loop->tx.meter);
	if (loop->io.worker == 0 && PV_UNLIKELY(!rte_ring_empty(rings->from_agent)))
		total = inject(loop, rings);
	if (loop->io.worker == 0 &&
	    PV_UNLIKELY(rings->blanks_owed != 0 || !rte_ring_empty(rings->spent_frames)))
		pv_punt_rings_restock(rings, loop->io.pool);
	return total + (loop->handoff->n_workers > 1 ? take_handoffs(loop) : 0);
}

unsigned int pv_loop_step(struct pv_loop *loop)
{
	unsigned int total = loop->punter.live != NULL ? serve_other_threads(loop) : 0;

	beat(loop);
	for (unsigned int i = 0; i < loop->tx.links->n_ports; i++) {
		struct pv_port *port = loop->io.ports[i];
		struct rte_mbuf *frames[PV_BURST];
		uint16_t n = port->receive != NULL ? port->receive(port, frames, PV_BURST) : 0;

		if (n == 0)
			continue;
		read_clock(loop);
		handle_frames(loop, (int)i, frames, n, port->spread);
		total += n + poll_all(loop, false);
	}
	if (total != 0)
		return total;
	read_clock(loop);
	return poll_all(loop, false);
}

void pv_loop_flush(struct pv_loop *loop)
{
	loop->flushing = true;
	while (loop->handoff != NULL && take_handoffs(loop) != 0)
		;
	read_clock(loop);
	poll_all(loop, true);
}

struct pv_links *pv_loop_links(const struct pv_loop *loop)
{
	return __atomic_load_n(&loop->tx.links, __ATOMIC_ACQUIRE);
}

uint64_t pv_loop_heartbeat(const struct pv_loop *loop)
{
	return __atomic_load_n(&loop->heartbeat, __ATOMIC_RELAXED);
}

const struct pv_counters *pv_loop_counters(const struct pv_loop *loop)
{
	return &loop->io.counters;
}

struct pv_refusals *pv_loop_refusals(struct pv_loop *loop)
{
	return &loop->refusals;
}

const struct pv_worker *pv_loop_worker(const struct pv_loop *loop)
{
	return loop->tx.worker;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sets up a worker loop on two ring ports, and converts between its frames and a round's packets.
 */
#include <rte_ethdev.h>
#include <stdlib.h>

#include "apps/trafficgen/bench/pool.h"
#include "apps/trafficgen/bench/ring.h"
#include "dataplane/net/underlay.h"
#include "dataplane/port/ring_port.h"
#include "dataplane/worker/loop.h"

#define WEST (PV_LAB_WEST - 1)
#define EAST (PV_LAB_EAST - 1)

struct bench_port {
	struct pv_ring_port wire;
	uint16_t burst;
};

/* The port to an appliance that gives each burst straight back, before the loop sends another. */
struct loop_back {
	struct pv_port port;
	struct rte_mbuf *frames[PV_BURST];
	uint16_t count;
};

struct bench_ring {
	struct bench_port ports[2];
	struct loop_back appliance;
	struct pv_port_config port_config;
	struct pv_link_config links[2];
	struct pv_link neighbors[2]; /* the far ends of the links, by port */
	struct rte_mempool *pool;
	struct pv_loop *loop;
	struct pv_counters collected;
};

/* Replaces a ring port's receive operation, to take at most --burst frames at a time. */
static uint16_t receive_short_burst(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	const struct bench_port *own = container_of(port, struct bench_port, wire.port);

	return rte_eth_rx_burst(port->id, port->queue, frames, PV_MIN(n, own->burst));
}

static uint16_t loop_back_transmit(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	struct loop_back *own = container_of(port, struct loop_back, port);

	n = (uint16_t)PV_MIN(n, PV_BURST - own->count);
	memcpy(own->frames + own->count, frames, n * sizeof(struct rte_mbuf *));
	own->count += n;
	return n;
}

/* The loop always has room for a whole burst. */
static uint16_t loop_back_receive(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	struct loop_back *own = container_of(port, struct loop_back, port);

	n = own->count;
	memcpy(frames, own->frames, n * sizeof(struct rte_mbuf *));
	own->count = 0;
	return n;
}

/* Gives the router a service, both of whose sides are on a third port. */
static void add_service(struct bench_ring *ring, struct pv_loop_setup *setup, unsigned int mtu)
{
	struct pv_service_config *service = &ring->port_config.service;
	const int port = (int)ring->port_config.n_ports++;

	*service = PV_SERVICE_CONFIG_DEFAULT;
	service->sides[0].port = service->sides[1].port = port;
	service->n_sides = 2;
	service->ports = UINT32_C(1) << port;
	service->mtu = mtu;
	ring->appliance.port =
		(struct pv_port){ .receive = loop_back_receive, .transmit = loop_back_transmit };
	setup->ports[port] = &ring->appliance.port;
}

/* Adds a route for each session of @node: session i gets the /24 number i of 10.0.0.0/8. */
static int add_routes(struct pv_port_config *port_config, const struct pv_node *node)
{
	const size_t room = PV_MAX(node->state.n_sessions, 1);

	port_config->routes = calloc(room, sizeof(*port_config->routes));
	port_config->prefixes = calloc(room, sizeof(*port_config->prefixes));
	if (port_config->routes == NULL || port_config->prefixes == NULL)
		return -ENOMEM;
	for (uint32_t i = 0; i < node->state.n_sessions; i++) {
		port_config->routes[i] =
			(struct pv_route){ node->state.sessions[i], node->state.sessions[i]->peer };
		port_config->prefixes[port_config->n_prefixes++] = (struct pv_routed_prefix){
			.prefix = { .address = { 10, (uint8_t)(i >> 8), (uint8_t)i }, .len = 24 },
			.route = i,
		};
	}
	return 0;
}

/* Creates the routes, the pool, the ports, the far ends of the links, and the loop. */
static int attach(struct bench_ring *ring, const struct bench_setup *bench,
		  struct pv_loop_setup *setup, struct pv_error *error)
{
	if (add_routes(&ring->port_config, setup->node) < 0)
		return pv_fail_memory(error);
	ring->pool = bench_pool_new(2 * BENCH_ROUND, bench->lab.mtu + RTE_ETHER_HDR_LEN, error);
	if (ring->pool == NULL)
		return -ENOMEM;
	for (size_t i = 0; i < PV_COUNT(ring->ports); i++) {
		if (pv_ring_port_open(&ring->ports[i].wire, ring->pool, error) < 0)
			return -ENOMEM;
		setup->ports[i] = &ring->ports[i].wire.port;
		ring->ports[i].burst = (uint16_t)bench->burst;
		if (bench->burst < PV_BURST)
			setup->ports[i]->receive = receive_short_burst;
	}
	for (size_t i = 0; i < ring->port_config.n_links; i++) {
		struct pv_link_config far = ring->links[i];

		far.form.address = ring->links[i].form.peer_address;
		far.form.peer_address = ring->links[i].form.address;
		pv_link_init(&ring->neighbors[far.next_hop.port], &far,
			     setup->ports[far.next_hop.port]);
	}
	if (bench->service)
		add_service(ring, setup, bench->lab.mtu);
	setup->pool = ring->pool;
	ring->loop = pv_loop_new(setup, error);
	return ring->loop == NULL ? -ENOMEM : 0;
}

struct bench_ring *bench_ring_new(const struct bench_setup *setup, struct pv_node *node,
				  const uint64_t *now_ns, struct pv_error *error)
{
	struct bench_ring *ring = calloc(1, sizeof(*ring));
	struct pv_loop_setup loop = { .node = node, .clock_ns = now_ns };

	if (ring == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	pv_lab_port_config(&setup->lab, setup->hop, &ring->port_config, ring->links);
	loop.port_config = &ring->port_config;
	if (attach(ring, setup, &loop, error) < 0) {
		bench_ring_free(ring);
		return NULL;
	}
	return ring;
}

void bench_ring_free(struct bench_ring *ring)
{
	if (ring == NULL)
		return;
	pv_loop_free(ring->loop);
	for (size_t i = 0; i < PV_COUNT(ring->ports); i++)
		pv_ring_port_close(&ring->ports[i].wire);
	rte_mempool_free(ring->pool);
	free(ring->port_config.routes);
	free(ring->port_config.prefixes);
	free(ring);
}

void bench_ring_enter(void)
{
	rte_thread_register(); /* it cannot run out of ids for so few cores */
}

void bench_ring_leave(struct bench_ring *ring)
{
	rte_mempool_cache_flush(NULL, ring->pool); /* the next thread may get another id */
	rte_thread_unregister();
}

/* Returns @packet as the frame that @port would receive, at the default headroom, or NULL. */
static struct rte_mbuf *make_frame(const struct bench_ring *ring, int port, struct pv_packet packet)
{
	static const struct rte_ether_hdr ether = { .ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4) };

	if (port == ring->port_config.lan.next_hop.port)
		memcpy(pv_packet_push(&packet, sizeof(ether)), &ether, sizeof(ether));
	else if (pv_link_wrap(&ring->neighbors[port], &packet) != PV_FORWARD)
		return NULL;
	return pv_frame_new(ring->pool, packet.data, packet.len);
}

void bench_ring_feed(struct bench_ring *ring, const struct bench_round *round, bool backward)
{
	int port = backward ? EAST : WEST;

	for (unsigned int i = 0; i < round->count; i++) {
		struct rte_mbuf *frame = make_frame(ring, port, round->packets[i]);

		if (frame != NULL && rte_ring_enqueue(ring->ports[port].wire.in, frame) < 0)
			rte_pktmbuf_free(frame);
	}
}

const struct pv_worker *bench_ring_worker(const struct bench_ring *ring)
{
	return pv_loop_worker(ring->loop);
}

void bench_ring_run(struct bench_ring *ring)
{
	while (pv_loop_step(ring->loop) != 0)
		;
}

uint64_t bench_ring_poll_idle(struct bench_ring *ring)
{
	pv_loop_step(ring->loop);
	return pv_worker_due(pv_loop_worker(ring->loop));
}

void bench_ring_collect(struct bench_ring *ring, struct bench_round *round, uint64_t *dropped)
{
	const size_t outer_len = ring->port_config.lan.next_hop.port == EAST
					 ? RTE_ETHER_HDR_LEN
					 : sizeof(struct pv_outer);
	const struct pv_counters *counters = pv_loop_counters(ring->loop);
	unsigned int n = 0;
	void *next;

	while (rte_ring_dequeue(ring->ports[WEST].wire.out, &next) == 0)
		rte_pktmbuf_free(next);
	for (; n < BENCH_ROUND && rte_ring_dequeue(ring->ports[EAST].wire.out, &next) == 0; n++) {
		struct pv_packet *packet = &round->packets[n];
		struct rte_mbuf *frame = next;

		*packet = (struct pv_packet){ .data = round->buffers + n * round->stride,
					      .len = frame->data_len };
		memcpy(packet->data, rte_pktmbuf_mtod(frame, void *), frame->data_len);
		pv_packet_pull(packet, outer_len);
		rte_pktmbuf_free(frame);
	}
	round->count = n;
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		dropped[reason] += counters->verdict[reason] - ring->collected.verdict[reason];
	ring->collected = *counters;
}

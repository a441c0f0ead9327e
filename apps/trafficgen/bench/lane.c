/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each round sends fresh packets from the source of an in-memory path up to the timed node, so
 * what it times is exactly what that node would get.
 */
#include <stdlib.h>

#include "apps/trafficgen/bench/lane.h"
#include "apps/trafficgen/bench/ring.h"
#include "core/worker.h"

#define MAX_FEEDBACK_LEN 4096

static int equip(struct bench_lane *lane, struct pv_error *error)
{
	const struct bench_setup *setup = lane->setup;
	const struct pv_params *params = &lane->nodes->params;
	/* A node that regroups after a loss moves the packet, to make room for a longer header. */
	const size_t len = setup->payload_len + (setup->loss_percent != 0 ? 2 : 1) *
							params->protocol->format.header_len(params);

	for (unsigned int hop = 0; hop <= params->hops; hop++) {
		struct pv_node *node = lane->nodes->node[hop];
		const bool on_ring = setup->ring && hop == bench_timed_hop(setup);

		if (on_ring)
			lane->ring = bench_ring_new(setup, node, &lane->now_ns, error);
		else
			lane->workers[hop] = pv_worker_new(node, error);
		if (on_ring ? lane->ring == NULL : lane->workers[hop] == NULL)
			return -ENOMEM;
	}
	if (bench_round_init(&lane->data, len) < 0 ||
	    bench_round_init(&lane->feedback, PV_MIN(setup->lab.mtu, MAX_FEEDBACK_LEN)) < 0)
		return pv_fail_memory(error);
	lane->data.group_size = params->protocol->format.group_size != NULL
					? params->protocol->format.group_size(params)
					: 1;
	return 0;
}

struct bench_lane *bench_lane_new(const struct bench_setup *setup, const struct pv_lab_nodes *nodes,
				  unsigned int index, struct pv_error *error)
{
	struct bench_lane *lane = calloc(1, sizeof(*lane));

	if (lane == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	lane->setup = setup;
	lane->nodes = nodes;
	lane->data.random = index * UINT64_C(0x9e3779b97f4a7c15);
	lane->now_ns = nodes->epochs.first * nodes->params.timing.epoch_ns;
	if (equip(lane, error) < 0) {
		bench_lane_free(lane);
		return NULL;
	}
	return lane;
}

void bench_lane_free(struct bench_lane *lane)
{
	if (lane == NULL)
		return;
	bench_round_clear(&lane->data);
	bench_round_clear(&lane->feedback);
	bench_ring_free(lane->ring);
	for (size_t hop = 0; hop < PV_COUNT(lane->workers); hop++)
		pv_worker_free(lane->workers[hop]);
	free(lane);
}

static void poll_worker(struct bench_lane *lane, struct pv_worker *worker)
{
	unsigned int n;

	while ((n = pv_worker_poll(worker, lane->released + lane->n_released, lane->now_ns)) != 0) {
		const struct pv_packet *polled = lane->released + lane->n_released;

		/* On this path, no poll has both feedback and packets that were held. */
		if (polled->buffer != NULL)
			lane->n_released += n;
		for (unsigned int i = 0; polled->buffer == NULL && i < n; i++)
			bench_round_keep(&lane->feedback, &polled[i]);
	}
}

static void run_worker(struct bench_lane *lane, unsigned int hop, struct bench_round *round,
		       unsigned int burst)
{
	struct pv_worker *worker = lane->workers[hop];
	bool sends = hop == 0 && round == &lane->data;

	for (unsigned int at = 0; at < round->count; at += burst) {
		(sends ? pv_worker_send : pv_worker_receive)(worker, round->packets + at,
							     PV_MIN(round->count - at, burst),
							     lane->now_ns);
		poll_worker(lane, worker);
	}
}

/* Lets the timed node do what is due, or can be done in advance. Returns when it next has work. */
static uint64_t tend(struct bench_lane *lane)
{
	struct pv_worker *worker = lane->workers[bench_timed_hop(lane->setup)];

	if (lane->ring != NULL)
		return bench_ring_tend(lane->ring);
	poll_worker(lane, worker);
	return pv_worker_due(worker);
}

/* The next round takes the same buffers, so groups that lack a packet must time out before it. */
static void wait_for_timers(struct bench_lane *lane)
{
	uint64_t due_ns;

	while ((due_ns = tend(lane)) != UINT64_MAX)
		lane->now_ns = PV_MAX(lane->now_ns, due_ns);
}

/* Keeps the packets that go on, and counts the others in @dropped. */
static void collect(struct bench_lane *lane, struct bench_round *round, uint64_t *dropped)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < round->count + lane->n_released; i++) {
		const struct pv_packet *packet =
			i < round->count ? &round->packets[i] : &lane->released[i - round->count];

		if (packet->verdict == PV_FORWARD || packet->verdict == PV_DELIVER)
			round->packets[kept++] = *packet;
		else if (packet->verdict >= PV_DROP_FIRST)
			dropped[packet->verdict]++;
	}
	round->count = kept;
	lane->n_released = 0;
}

static void arrive(struct bench_lane *lane, unsigned int hop, struct bench_round *round)
{
	const bool backward = round == &lane->feedback;

	for (unsigned int i = 0; i < round->count; i++)
		round->packets[i].interface = backward ? PV_LAB_EAST : PV_LAB_WEST;
	if (lane->workers[hop] == NULL)
		bench_ring_feed(lane->ring, round, backward);
}

static void pass_untimed(struct bench_lane *lane, unsigned int hop, struct bench_round *round)
{
	uint64_t dropped[PV_VERDICTS] = { 0 };

	arrive(lane, hop, round);
	run_worker(lane, hop, round, PV_BURST);
	collect(lane, round, dropped);
}

static void pass_timed(struct bench_lane *lane, struct bench_round *round, uint64_t *dropped)
{
	const struct bench_setup *setup = lane->setup;
	const uint64_t start_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (lane->ring != NULL)
		bench_ring_run(lane->ring);
	else
		run_worker(lane, bench_timed_hop(setup), round, setup->burst);
	if (setup->loss_percent != 0 && round->group_size > 1)
		wait_for_timers(lane);
	lane->tally.elapsed_ns += pv_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

	if (lane->ring != NULL)
		bench_ring_collect(lane->ring, round, dropped);
	collect(lane, round, dropped);
}

static void count_headers(struct bench_lane *lane)
{
	for (unsigned int i = 0; i < lane->data.count; i++)
		lane->tally.header_bytes += lane->data.packets[i].len - lane->setup->payload_len;
}

void bench_lane_prepare(struct bench_lane *lane, bool idle)
{
	const unsigned int timed_hop = bench_timed_hop(lane->setup);

	bench_round_fill(&lane->data, lane->setup, lane->nodes->node[0]);
	lane->tally.packets += lane->data.count;
	lane->feedback.count = 0;
	for (unsigned int hop = 0; hop < timed_hop; hop++)
		pass_untimed(lane, hop, &lane->data);
	if (timed_hop != 0) {
		count_headers(lane);
		bench_round_cross_link(&lane->data, lane->setup, &lane->tally);
	}
	while (idle && tend(lane) <= lane->now_ns)
		;
	arrive(lane, timed_hop, &lane->data);
}

/* Taking in confirmations is part of a source's work. */
static void confirm(struct bench_lane *lane)
{
	const unsigned int hops = lane->nodes->params.hops;
	uint64_t dropped[PV_VERDICTS] = { 0 };

	for (unsigned int hop = 1; hop <= hops; hop++)
		pass_untimed(lane, hop, &lane->data);
	for (unsigned int hop = hops - 1; hop > 0; hop--)
		pass_untimed(lane, hop, &lane->feedback);
	if (lane->feedback.count == 0)
		return;
	arrive(lane, 0, &lane->feedback);
	pass_timed(lane, &lane->feedback, dropped);
}

void bench_lane_time(struct bench_lane *lane)
{
	lane->tally.arrived += lane->data.count;
	pass_timed(lane, &lane->data, lane->tally.dropped);
	lane->tally.accepted += lane->data.count;
	if (lane->setup->role != PV_ROLE_SOURCE)
		return;
	count_headers(lane);
	if (lane->nodes->node[0]->state.sessions[0]->receipt_len != 0)
		confirm(lane);
}

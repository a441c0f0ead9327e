/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each round sends fresh packets from the source of an in-memory path up to the timed node, so
 * what it times is exactly what that node would get. The path keeps its own clock, which runs at
 * the pace that the timed node can sustain.
 */
#include <math.h>
#include <stdlib.h>

#include "bench_ring.h"
#include "chain.h"
#include "network.h"
#include "region.h"
#include "sample.h"
#include "settings.h"
#include "underlay.h"
#include "worker.h"

#define FIRST_SOURCE_ID 1000
#define TRIAL_NS (100 * PV_NS_PER_MS)
#define TRIAL_RATE 10000000
#define SLOW_RATE 100000 /* more than a slow protocol reaches, which saves it the trial */
#define WARM_UP_NS (5 * PV_NS_PER_MS)
#define STRETCH_ROUNDS 128
#define SLOW_STRETCH_ROUNDS 4

/* Packets with their buffers. */
struct round {
	struct pv_packet packets[BENCH_ROUND];
	unsigned int count;
	uint8_t *buffers;
	size_t stride;
};

struct bench {
	const struct bench_setup *setup;
	struct bench_result *result;
	struct pv_chain chain;
	struct pv_worker *workers[PV_MAX_HOPS + 1];
	struct bench_ring *ring; /* in the place of the timed node's worker */
	unsigned int timed_hop;
	unsigned int round_len;
	unsigned int group_size;
	bool prepared; /* the timed node has time to itself before each round */
	struct round data;
	struct round feedback;
	struct pv_packet released[BENCH_ROUND + PV_BURST]; /* what a worker has held of a round */
	unsigned int n_released;
	uint64_t now_ns;
	uint64_t random;
};

static int round_init(struct round *round, size_t len)
{
	/* An odd number of cache lines, as in a DPDK pool, so that headers spread over the cache.
	 */
	round->stride = PV_ROUND_UP(len + sizeof(struct pv_outer), PV_CACHE_LINE) | PV_CACHE_LINE;
	round->buffers = pv_region_new(BENCH_ROUND * round->stride);
	if (round->buffers == NULL)
		return -ENOMEM;
	pv_random(round->buffers, BENCH_ROUND * round->stride);
	return 0;
}

static uint64_t next_random(struct bench *bench)
{
	bench->random = bench->random * UINT64_C(6364136223846793005) + 1;
	return bench->random;
}

static void make_payload(struct round *round, const struct pv_node *source, size_t len,
			 uint64_t flow, uint64_t content)
{
	uint32_t index = (uint32_t)((flow >> 32) * source->n_sessions >> 32);
	const struct pv_session *session = source->sessions[index];
	size_t headroom = sizeof(struct pv_outer) + session->header_len;
	uint8_t *data = round->buffers + round->count * round->stride + headroom;

	memcpy(data + len - PV_MIN(len, sizeof(content)), &content, PV_MIN(len, sizeof(content)));
	if (len >= PV_SAMPLE_MIN_LEN)
		pv_sample_headers(data, len, false, (uint16_t)index, (uint16_t)(flow >> 16));
	round->packets[round->count] = (struct pv_packet){
		.data = data,
		.buffer = data,
		.session = session,
		.len = (uint32_t)len,
		.headroom = (uint16_t)headroom,
	};
}

/* The packets of a group have one session and one flow. */
static void make_payloads(struct bench *bench)
{
	const struct pv_node *source = bench->chain.node[0];
	const size_t len = bench->setup->payload_len;
	struct round *round = &bench->data;
	uint64_t group_random = 0;

	for (round->count = 0; round->count < bench->round_len; round->count++) {
		const uint64_t random = next_random(bench);

		if (round->count % bench->group_size == 0)
			group_random = random;
		make_payload(round, source, len, group_random, random);
	}
}

/* Takes a packet from each of several groups in turn. */
static void interleave(const struct bench *bench, struct round *round)
{
	const unsigned int ways = bench->setup->interleave, size = bench->group_size;
	struct pv_packet before[BENCH_ROUND];

	memcpy(before, round->packets, round->count * sizeof(*before));
	for (unsigned int at = 0; at + ways * size <= round->count; at += ways * size)
		for (unsigned int i = 0; i < ways * size; i++)
			round->packets[at + i] = before[at + i % ways * size + i / ways];
}

static void keep_feedback(struct round *round, const struct pv_packet *made)
{
	uint8_t *buffer = round->buffers + round->count * round->stride;
	struct pv_packet *packet;

	if (round->count == BENCH_ROUND)
		return;
	packet = &round->packets[round->count++];
	*packet = *made;
	packet->headroom = sizeof(struct pv_outer);
	packet->data = memcpy(buffer + packet->headroom, made->data, made->len);
}

static void poll_worker(struct bench *bench, struct pv_worker *worker)
{
	unsigned int n;

	while ((n = pv_worker_poll(worker, bench->released + bench->n_released, bench->now_ns)) !=
	       0) {
		const struct pv_packet *polled = bench->released + bench->n_released;

		/* On this path, no poll has both feedback and packets that were held. */
		if (polled->buffer != NULL)
			bench->n_released += n;
		for (unsigned int i = 0; polled->buffer == NULL && i < n; i++)
			keep_feedback(&bench->feedback, &polled[i]);
	}
}

static void run_worker(struct bench *bench, unsigned int hop, struct round *round)
{
	struct pv_worker *worker = bench->workers[hop];
	bool sends = hop == 0 && round == &bench->data;

	for (unsigned int at = 0; at < round->count; at += PV_BURST) {
		(sends ? pv_worker_send : pv_worker_receive)(worker, round->packets + at,
							     PV_MIN(round->count - at, PV_BURST),
							     bench->now_ns);
		poll_worker(bench, worker);
	}
}

/* Lets the timed node do all that it can in advance. */
static void leave_idle(struct bench *bench)
{
	struct pv_worker *worker = bench->workers[bench->timed_hop];

	if (bench->ring != NULL) {
		bench_ring_idle(bench->ring);
		return;
	}
	do
		poll_worker(bench, worker);
	while (pv_worker_due(worker) <= bench->now_ns);
}

/* Takes a round through one node, and keeps the packets that go on. */
static void pass(struct bench *bench, unsigned int hop, struct round *round)
{
	const bool timed = hop == bench->timed_hop, backward = round == &bench->feedback;
	struct bench_ring *ring = timed ? bench->ring : NULL;
	unsigned int kept = 0;
	uint64_t start_ns;

	for (unsigned int i = 0; i < round->count; i++)
		round->packets[i].interface = backward ? PV_LAB_EAST : PV_LAB_WEST;
	if (timed && hop != 0 && bench->setup->interleave > 1)
		interleave(bench, round);
	if (timed && bench->prepared)
		leave_idle(bench);
	if (ring != NULL)
		bench_ring_feed(ring, round->packets, round->count, backward);

	start_ns = timed ? pv_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
	if (ring != NULL)
		bench_ring_run(ring);
	else
		run_worker(bench, hop, round);
	if (timed)
		bench->result->elapsed_ns += pv_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

	if (ring != NULL)
		round->count = bench_ring_collect(ring, round->packets, round->buffers,
						  round->stride, &bench->result->a_drop);
	for (unsigned int i = 0; i < round->count + bench->n_released; i++) {
		const struct pv_packet *packet =
			i < round->count ? &round->packets[i] : &bench->released[i - round->count];
		enum pv_verdict verdict = packet->verdict;

		if (verdict == PV_FORWARD || verdict == PV_DELIVER)
			round->packets[kept++] = *packet;
		else if (verdict >= PV_DROP_FIRST)
			bench->result->a_drop = verdict;
	}
	round->count = kept;
	bench->n_released = 0;
}

static void run_round(struct bench *bench)
{
	const unsigned int hops = bench->chain.terms.hops;

	make_payloads(bench);
	bench->feedback.count = 0;
	for (unsigned int hop = 0; hop <= bench->timed_hop; hop++)
		pass(bench, hop, &bench->data);
	bench->result->packets += bench->round_len;
	bench->result->accepted += bench->data.count;

	/* Taking in confirmations is part of a source's work. */
	if (bench->timed_hop != 0 || bench->chain.node[0]->sessions[0]->receipt_len == 0)
		return;
	for (unsigned int hop = 1; hop <= hops; hop++)
		pass(bench, hop, &bench->data);
	for (unsigned int hop = hops; hop-- > 0 && bench->feedback.count != 0;)
		pass(bench, hop, &bench->feedback);
}

static int build_path(struct bench *bench, uint64_t rate, struct pv_error *error)
{
	const struct bench_setup *setup = bench->setup;
	const struct pv_protocol *protocol = setup->lab.protocol;
	const struct pv_timing *timing = &setup->lab.settings.timing;
	struct pv_epoch_range epochs = { bench->now_ns / timing->epoch_ns, 1 };
	struct pv_chain *chain = &bench->chain;
	struct pv_node *timed;
	int ret = pv_chain_init(chain, &setup->lab, epochs, error);

	bench->now_ns = epochs.first * timing->epoch_ns; /* the run has a whole epoch before it */
	for (uint32_t i = 0; ret == 0 && i < setup->sessions; i++) {
		chain->terms.hop[0].node = FIRST_SOURCE_ID + i;
		chain->terms.number = 1 + i;
		for (unsigned int hop = 0; hop <= setup->lab.hops; hop++)
			chain->terms.hop[hop].block = (uint16_t)i;
		ret = pv_chain_connect(chain, error);
	}
	if (ret < 0)
		return ret;
	bench->round_len = protocol->slow ? PV_BURST : BENCH_ROUND;
	bench->group_size = protocol->group_size != NULL ? protocol->group_size(&chain->terms) : 1;
	timed = chain->node[bench->timed_hop];
	if (setup->size_the_filter)
		timed->settings.replay_rate = rate;
	for (unsigned int hop = 0; hop <= setup->lab.hops; hop++) {
		chain->node[hop]->settings.replay &= chain->node[hop] == timed;
		if (setup->ring && chain->node[hop] == timed)
			bench->ring =
				bench_ring_new(&setup->lab, hop, timed, &bench->now_ns, error);
		else
			bench->workers[hop] = pv_worker_new(chain->node[hop], error);
		if (bench->workers[hop] == NULL &&
		    (chain->node[hop] != timed || bench->ring == NULL))
			return -ENOMEM;
	}
	if (round_init(&bench->data, chain->node[0]->sessions[0]->header_len + setup->payload_len) <
		    0 ||
	    round_init(&bench->feedback, PV_MIN(setup->lab.mtu, 4096)) < 0)
		return pv_fail_memory(error);
	return 0;
}

static void take_down(struct bench *bench)
{
	pv_region_free(bench->data.buffers, BENCH_ROUND * bench->data.stride);
	pv_region_free(bench->feedback.buffers, BENCH_ROUND * bench->feedback.stride);
	bench_ring_free(bench->ring);
	for (size_t hop = 0; hop < PV_COUNT(bench->workers); hop++)
		pv_worker_free(bench->workers[hop]);
	pv_chain_clear(&bench->chain);
	free(bench);
}

static double ns_per_packet(const struct bench_result *since, const struct bench_result *now)
{
	return (double)(now->elapsed_ns - since->elapsed_ns) /
	       (double)(now->packets - since->packets);
}

static void run_rounds(struct bench *bench, uint64_t rate, uint64_t duration_ns)
{
	static const struct bench_result start;
	struct bench_result *result = bench->result, stretch = start;
	uint64_t end_ns = pv_clock_ns(CLOCK_MONOTONIC) + duration_ns;
	double best_ns = HUGE_VAL;
	size_t stretch_rounds =
		bench->setup->lab.protocol->slow ? SLOW_STRETCH_ROUNDS : STRETCH_ROUNDS;
	size_t rounds = 0;

	*result = start;
	do {
		run_round(bench);
		bench->now_ns += bench->round_len * PV_NS_PER_S / rate;
		if (++rounds % stretch_rounds == 0) {
			best_ns = PV_MIN(best_ns, ns_per_packet(&stretch, result));
			stretch = *result;
		}
	} while (pv_clock_ns(CLOCK_MONOTONIC) < end_ns);
	result->mean_ns = ns_per_packet(&start, result);
	result->best_ns = PV_MIN(best_ns, result->mean_ns);
}

static void add_prepared_run(struct bench *bench, uint64_t rate, uint64_t duration_ns)
{
	struct bench_result *result = bench->result, prepared;

	bench->result = &prepared;
	bench->prepared = true;
	run_rounds(bench, rate, duration_ns);
	bench->result = result;
	result->prepared_ns = prepared.mean_ns;
	result->packets += prepared.packets;
	result->accepted += prepared.accepted;
	result->a_drop = PV_MAX(result->a_drop, prepared.a_drop);
}

/* One run, with the path's clock paced for @rate packets a second. */
static int measure(const struct bench_setup *setup, uint64_t rate, uint64_t duration_ns,
		   struct bench_result *result, struct pv_error *error)
{
	const unsigned int hop_of_role[] = { 0, setup->lab.hops / 2, setup->lab.hops };
	struct bench *bench = calloc(1, sizeof(*bench));
	int ret;

	if (bench == NULL)
		return pv_fail_memory(error);
	bench->setup = setup;
	bench->result = result;
	bench->timed_hop = hop_of_role[setup->role];
	bench->now_ns = pv_clock_ns(CLOCK_REALTIME);
	ret = build_path(bench, rate, error);
	if (ret == 0) {
		const struct pv_node *timed = bench->chain.node[bench->timed_hop];

		run_rounds(bench, rate, WARM_UP_NS);
		run_rounds(bench, rate, duration_ns);
		if (setup->lab.protocol->precomputes)
			add_prepared_run(bench, rate, duration_ns / 2);
		result->group_size = bench->group_size;
		result->backend = pv_aes_name(timed->aes);
		result->replay_rate = timed->replay != NULL ? timed->settings.replay_rate : 0;
	}
	take_down(bench);
	return ret;
}

int bench_run(const struct bench_setup *setup, struct bench_result *result, struct pv_error *error)
{
	double rate;
	int ret;

	if (setup->lab.protocol->slow)
		return measure(setup, SLOW_RATE, setup->duration_ns, result, error);
	ret = measure(setup, TRIAL_RATE, PV_MIN(setup->duration_ns, TRIAL_NS), result, error);
	if (ret < 0)
		return ret;
	rate = (double)PV_NS_PER_S / PV_MAX(result->best_ns, 1);
	return measure(setup, PV_MIN((uint64_t)rate + 1, PV_MAX_REPLAY_RATE), setup->duration_ns,
		       result, error);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs one core's rounds. Each round sends fresh packets from the source of an in-memory path up to
 * the timed node, so that node gets exactly what it would get on a real path.
 */
#include <stdlib.h>

#include "apps/trafficgen/bench/core.h"
#include "apps/trafficgen/bench/ring.h"
#include "core/worker.h"

#define MAX_FEEDBACK_LEN 4096

/*
 * Gives @core a worker at each node, or with --io ring a whole loop at the timed one, and the
 * buffers of its data and feedback rounds. Returns 0 or -ENOMEM.
 */
static int allocate_workers_and_rounds(struct bench_core *core, struct pv_error *error)
{
	const struct bench_setup *setup = core->setup;
	const struct pv_params *params = &core->nodes->params;
	/* A node that regroups after a loss moves the packet, to make room for a longer header. */
	const size_t len =
		setup->sizes.longest +
		(setup->loss_percent != 0 ? 2 : 1) * params->protocol->format.header_len(params);

	for (unsigned int hop = 0; hop <= params->hops; hop++) {
		struct pv_node *node = core->nodes->node[hop];
		const bool on_ring = setup->ring && hop == setup->hop;

		if (on_ring)
			core->ring = bench_ring_new(setup, node, &core->now_ns, error);
		else
			core->workers[hop] = pv_worker_new(node, error);
		if (on_ring ? core->ring == NULL : core->workers[hop] == NULL)
			return -ENOMEM;
	}
	if (bench_round_init(&core->data, len) < 0 ||
	    bench_round_init(&core->feedback, PV_MIN(setup->lab.mtu, MAX_FEEDBACK_LEN)) < 0)
		return pv_fail_memory(error);
	core->data.group_size = params->protocol->format.group_size != NULL
					? params->protocol->format.group_size(params)
					: 1;
	return 0;
}

struct bench_core *bench_core_new(const struct bench_setup *setup, const struct pv_lab_nodes *nodes,
				  unsigned int index, struct pv_error *error)
{
	struct bench_core *core = calloc(1, sizeof(*core));

	if (core == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	core->setup = setup;
	core->nodes = nodes;
	core->data.random = (index + (uint64_t)setup->repetition * PV_MAX_WORKERS) *
			    UINT64_C(0x9e3779b97f4a7c15);
	core->now_ns = nodes->epochs.first * nodes->params.timing.epoch_ns;
	if (allocate_workers_and_rounds(core, error) < 0) {
		bench_core_free(core);
		return NULL;
	}
	return core;
}

void bench_core_free(struct bench_core *core)
{
	if (core == NULL)
		return;
	bench_round_clear(&core->data);
	bench_round_clear(&core->feedback);
	bench_ring_free(core->ring);
	for (size_t hop = 0; hop < PV_COUNT(core->workers); hop++)
		pv_worker_free(core->workers[hop]);
	free(core);
}

/* Polls @worker until it is empty. Held packets go to core->released, and new ones to feedback. */
static void poll_worker(struct bench_core *core, struct pv_worker *worker)
{
	unsigned int n;

	while ((n = pv_worker_poll(worker, core->released + core->n_released, core->now_ns)) != 0) {
		const struct pv_packet *polled = core->released + core->n_released;

		/* On this path, no poll has both feedback and packets that were held. */
		if (polled->buffer != NULL)
			core->n_released += n;
		for (unsigned int i = 0; polled->buffer == NULL && i < n; i++)
			bench_round_keep(&core->feedback, &polled[i]);
	}
}

/* Gives @round to the worker at @hop, @burst packets at a time. */
static void run_worker(struct bench_core *core, unsigned int hop, struct bench_round *round,
		       unsigned int burst)
{
	struct pv_worker *worker = core->workers[hop];
	bool sends = hop == 0 && round == &core->data;

	for (unsigned int at = 0; at < round->count; at += burst) {
		(sends ? pv_worker_send : pv_worker_receive)(worker, round->packets + at,
							     PV_MIN(round->count - at, burst),
							     core->now_ns);
		poll_worker(core, worker);
	}
}

/* Lets the timed node do what is due, or can be done in advance. Returns when it next has work. */
static uint64_t poll_idle(struct bench_core *core)
{
	struct pv_worker *worker = core->workers[core->setup->hop];

	if (core->ring != NULL)
		return bench_ring_poll_idle(core->ring);
	poll_worker(core, worker);
	return pv_worker_due(worker);
}

/*
 * Advances the core's simulated clock and polls the timed node, until that node has no timer left.
 * The next round takes the same buffers, so groups that lack a packet must time out before it.
 */
static void wait_for_timers(struct bench_core *core)
{
	uint64_t due_ns;

	while ((due_ns = poll_idle(core)) != UINT64_MAX)
		core->now_ns = PV_MAX(core->now_ns, due_ns);
}

/*
 * Leaves in @round only the forwarded and delivered packets, including those from core->released,
 * which it empties. Counts the drops in @dropped, by reason.
 */
static void collect(struct bench_core *core, struct bench_round *round, uint64_t *dropped)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < round->count + core->n_released; i++) {
		const struct pv_packet *packet =
			i < round->count ? &round->packets[i] : &core->released[i - round->count];

		if (packet->verdict == PV_FORWARD || packet->verdict == PV_DELIVER)
			round->packets[kept++] = *packet;
		else if (packet->verdict >= PV_DROP_FIRST)
			dropped[packet->verdict]++;
	}
	round->count = kept;
	core->n_released = 0;
}

/* Sets the packets' ingress interface, and queues them at the ring port if @hop has one. */
static void present_to_hop(struct bench_core *core, unsigned int hop, struct bench_round *round)
{
	const bool backward = round == &core->feedback;

	for (unsigned int i = 0; i < round->count; i++)
		round->packets[i].interface = backward ? PV_LAB_EAST : PV_LAB_WEST;
	if (core->workers[hop] == NULL)
		bench_ring_feed(core->ring, round, backward);
}

/* Passes @round through the node at @hop, and keeps what comes out. Drops are not counted. */
static void pass_untimed(struct bench_core *core, unsigned int hop, struct bench_round *round)
{
	uint64_t dropped[PV_VERDICTS] = { 0 };

	present_to_hop(core, hop, round);
	run_worker(core, hop, round, PV_BURST);
	collect(core, round, dropped);
}

/*
 * Passes @round through the timed node, and adds the CPU time to the core's counters. @round keeps
 * what comes out, and the drops are added to @dropped.
 */
static void pass_timed(struct bench_core *core, struct bench_round *round, uint64_t *dropped)
{
	const struct bench_setup *setup = core->setup;
	const struct pv_worker *worker =
		core->ring != NULL ? bench_ring_worker(core->ring) : core->workers[setup->hop];
	const uint64_t start_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t elapsed_ns;

	if (setup->observer != NULL)
		setup->observer->begin(worker->aes);
	if (core->ring != NULL)
		bench_ring_run(core->ring);
	else
		run_worker(core, setup->hop, round, setup->burst);
	if (setup->loss_percent != 0 && round->group_size > 1)
		wait_for_timers(core);
	if (setup->observer != NULL)
		setup->observer->end(worker->aes);
	elapsed_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	core->counters.elapsed_ns += elapsed_ns;
	if (setup->observer != NULL)
		setup->observer->count(round == &core->data ? round->count : 0, elapsed_ns);

	if (core->ring != NULL)
		bench_ring_collect(core->ring, round, dropped);
	collect(core, round, dropped);
}

/* Adds the header lengths of the data round's packets to core->counters.header_bytes. */
static void count_headers(struct bench_core *core)
{
	for (unsigned int i = 0; i < core->data.count; i++)
		core->counters.header_bytes +=
			core->data.packets[i].len - pv_packet_payload_len(&core->data.packets[i]);
}

/* Returns the bytes of payload in @round, whose packets have headers unless they are @bare. */
static uint64_t payload_bytes(const struct bench_round *round, bool bare)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < round->count; i++)
		sum += bare ? round->packets[i].len : pv_packet_payload_len(&round->packets[i]);
	return sum;
}

/* Gives the timed node's worker the protocol state that it has at its start, with empty caches. */
static void empty_caches(struct bench_core *core)
{
	const struct pv_protocol *protocol = core->setup->lab.protocol;
	const struct pv_worker *worker = core->workers[core->setup->hop];
	struct pv_instance *instance = worker->instances[protocol->id];
	void *state = protocol->instance.attach(core->nodes->node[core->setup->hop], protocol,
						worker->index);

	core->out_of_memory |= state == NULL;
	if (state == NULL)
		return;
	protocol->instance.detach(instance->state);
	instance->state = state;
}

void bench_core_prepare(struct bench_core *core, bool idle)
{
	const unsigned int timed_hop = core->setup->hop;

	bench_round_fill(&core->data, core->setup, core->nodes->node[0]);
	core->counters.packets += core->data.count;
	core->counters.payload_bytes += payload_bytes(&core->data, true);
	core->feedback.count = 0;
	if (core->setup->cold_round != 0)
		empty_caches(core);
	for (unsigned int hop = 0; hop < timed_hop; hop++)
		pass_untimed(core, hop, &core->data);
	if (timed_hop != 0) {
		count_headers(core);
		bench_round_cross_link(&core->data, core->setup, &core->counters);
	}
	while (idle && poll_idle(core) <= core->now_ns)
		;
	present_to_hop(core, timed_hop, &core->data);
}

/*
 * Carries the round on to the destination and its confirmations back, and times the source on
 * those, since taking them in is part of a source's work.
 */
static void confirm(struct bench_core *core)
{
	const unsigned int hops = core->nodes->params.hops;
	uint64_t dropped[PV_VERDICTS] = { 0 };

	for (unsigned int hop = 1; hop <= hops; hop++)
		pass_untimed(core, hop, &core->data);
	for (unsigned int hop = hops - 1; hop > 0; hop--)
		pass_untimed(core, hop, &core->feedback);
	if (core->feedback.count == 0)
		return;
	present_to_hop(core, 0, &core->feedback);
	pass_timed(core, &core->feedback, dropped);
}

void bench_core_time(struct bench_core *core)
{
	core->counters.arrived += core->data.count;
	pass_timed(core, &core->data, core->counters.dropped);
	core->counters.accepted += core->data.count;
	core->counters.accepted_bytes +=
		payload_bytes(&core->data, core->setup->role == PV_ROLE_DESTINATION);
	if (core->setup->role != PV_ROLE_SOURCE)
		return;
	count_headers(core);
	if (core->nodes->node[0]->state.sessions[0]->receipt_len != 0)
		confirm(core);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* The send and receive loop that each core runs during a round. */
#include <rte_launch.h>
#include <sched.h>
#include <stdlib.h>

#include "apps/trafficgen/run/round.h"
#include "dataplane/port/ethdev.h"

/* The time before a round for the cores to start, and for ARP or ND to be answered. */
#define LEAD_IN_NS (5 * PV_NS_PER_MS)
#define LINGER_NS (20 * PV_NS_PER_MS) /* for duplicates of the last packets */
#define IDLE_NS (50 * PV_NS_PER_US)
#define PREEMPTED_NS PV_NS_PER_MS /* a longer iteration means preemption */
#define MAX_BURSTS_IN_A_TURN 64

/* The sample consists of runs of consecutive packets, so that it contains whole groups. */
#define SAMPLES 4096
#define SAMPLE_RUN 64
#define SLOW_SAMPLES 16

/*
 * The most packets in flight for a slow protocol. Such a node empties its port into a short queue,
 * so the port gives no back pressure.
 */
#define SLOW_WINDOW 64

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define ADD(field, n) __atomic_fetch_add(&(field), n, __ATOMIC_RELAXED)

/* Atomically sets @field to @value if @value is greater. */
#define STORE_MAX(field, value)                                                             \
	for (__typeof__(field) seen_ = LOAD(field);                                         \
	     seen_ < (value) && !__atomic_compare_exchange_n(&(field), &seen_, value, true, \
							     __ATOMIC_RELAXED, __ATOMIC_RELAXED);)

/* The sending state of one core. */
struct core {
	struct run_round *round;
	unsigned int index;
	uint32_t position; /* of its next packet in the plan */
	uint64_t busy_ns;  /* when it last moved a frame */
	/* The burst that the port has yet to take all of. */
	struct rte_mbuf *frames[PV_BURST];
	struct run_record *records[PV_BURST];
	unsigned int n_taken;
	unsigned int n_built;
};

/* Zeroes the whole buffer of one mbuf. It is a callback for rte_mempool_obj_iter(). */
static void zero_buffer(struct rte_mempool *pool, void *context, void *object, unsigned int index)
{
	struct rte_mbuf *frame = object;

	(void)pool;
	(void)context;
	(void)index;
	memset(frame->buf_addr, 0, frame->buf_len);
}

int run_round_init(struct run_round *round, struct pv_error *error)
{
	const struct run_plan *plan = round->plan;
	const size_t header_len = plan->nodes->sessions[0]->header_len;

	round->pool = pv_pool_new_on(pv_ethdev_socket(&round->links->ports[0][RUN_WEST]),
				     plan->args->cores.count *
					     (PV_ETHDEV_TX_DESCRIPTORS + PV_BURST + PV_POOL_SLACK),
				     plan->max_head_len + plan->args->sizes.longest, error);
	if (round->pool == NULL)
		return -ENOMEM;
	rte_mempool_obj_iter(round->pool, zero_buffer, NULL);

	round->max_samples = plan->nodes->params.protocol->slow ? SLOW_SAMPLES : SAMPLES;
	round->sample_stride = header_len + round->links->frame_len;
	round->samples = calloc(round->max_samples, sizeof(*round->samples));
	round->sample_buffers = calloc(round->max_samples, round->sample_stride);
	return round->samples != NULL && round->sample_buffers != NULL ? 0 : pv_fail_memory(error);
}

/* The pool is not freed here, because it goes with DPDK's heap. */
void run_round_clear(struct run_round *round)
{
	free(round->samples);
	free(round->sample_buffers);
}

/* Copies @frame into the sample for run_verify(), if there is room. */
static void take_sample(struct run_round *round, const struct pv_packet *frame, uint64_t now_ns)
{
	const uint16_t headroom = round->plan->nodes->sessions[0]->header_len;
	const uint32_t index = ADD(round->n_samples, 1);
	const size_t len = PV_MIN(frame->len, round->sample_stride - headroom);
	struct run_sample *sample;

	if (index >= round->max_samples)
		return;
	sample = &round->samples[index];
	sample->time_ns = now_ns + round->stamp_offset_ns;
	sample->frame = (struct pv_packet){
		.data = memcpy(round->sample_buffers + index * round->sample_stride + headroom,
			       frame->data, len),
		.buffer = sample,
		.len = (uint32_t)len,
		.headroom = headroom,
	};
}

/* Records the round's packets among @frames, answers ARP and ND, and frees all the frames. */
static void record_arrivals(const struct core *core, struct rte_mbuf **frames, unsigned int n,
			    bool from_east)
{
	struct run_round *round = core->round;
	const struct run_plan *plan = round->plan;
	const struct run_neighbor *neighbor = &round->links->neighbors[round->links->return_side];
	const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);
	struct run_arrival arrivals[PV_BURST];
	size_t count = 0, at;

	for (unsigned int i = 0; i < n; i++) {
		const struct run_payload *payload;
		struct pv_packet frame;
		uint32_t number;

		if (!pv_frame_describe(frames[i], &frame))
			continue;
		payload = from_east ? run_payload_find(neighbor, &frame) : NULL;
		if (PV_UNLIKELY(payload == NULL || pv_get32(&payload->tag.round) != plan->round)) {
			run_links_handle_discovery(round->links, core->index, &frame);
			continue;
		}
		number = pv_get32(&payload->tag.number);
		arrivals[count++] = (struct run_arrival){ now_ns, number, frame.len };
		if (PV_UNLIKELY((number & round->sample_mask) == 0))
			take_sample(round, &frame, now_ns);
	}
	rte_pktmbuf_free_bulk(frames, n);
	if (count == 0)
		return;
	at = ADD(round->n_arrivals, count);
	if (at < plan->max_arrivals)
		memcpy(plan->arrivals + at, arrivals,
		       PV_MIN(count, plan->max_arrivals - at) * sizeof(*arrivals));
	__atomic_store_n(&round->heard_ns, now_ns, __ATOMIC_RELAXED);
}

/*
 * Empties the ports before anything more is sent, so that the device always has room for what it
 * forwards. Returns the number of frames, or -EBUSY if another core is reading a shared queue.
 */
static int receive(const struct core *core)
{
	struct run_links *links = core->round->links;
	int total = 0;

	for (unsigned int i = 0; i < links->n_ports; i++) {
		struct pv_port *port = &links->ports[core->index][i];
		uint16_t n = PV_BURST;

		if (port->lock != NULL && !rte_spinlock_trylock(&links->receive_locks[i]))
			return -EBUSY;
		for (int bursts = 0; n == PV_BURST && bursts < MAX_BURSTS_IN_A_TURN; bursts++) {
			struct rte_mbuf *frames[PV_BURST];

			n = port->receive(port, frames, PV_BURST);
			if (n != 0)
				record_arrivals(core, frames, n, i == links->n_ports - 1);
			total += n;
		}
		if (port->lock != NULL)
			rte_spinlock_unlock(&links->receive_locks[i]);
	}
	return total;
}

/*
 * Makes frames of the core's next @n packets. Every head ends at the same offset in its buffer, so
 * the bytes after it stay zero. Withheld packets are left out. If the pool is short of mbufs, the
 * core stays at its position.
 */
static void build_burst(struct core *core, unsigned int n)
{
	const struct run_plan *plan = core->round->plan;
	const uint32_t first = core->index * plan->core_span + core->position;
	unsigned int count = 0;

	for (uint32_t number = first; number < first + n; number++) {
		core->records[count] =
			run_plan_record(plan, number ^ run_plan_record(plan, number)->swapped);
		count += core->records[count]->fate != RUN_WITHHELD;
	}
	if (count != 0 && rte_pktmbuf_alloc_bulk(core->round->pool, core->frames, count) != 0)
		return;
	for (unsigned int i = 0; i < count; i++) {
		const struct run_record *record = core->records[i];
		const uint8_t *later = (const uint8_t *)record + PV_BURST * plan->stride;
		struct rte_mbuf *frame = core->frames[i];

		for (size_t at = 0; at < plan->stride; at += PV_CACHE_LINE)
			__builtin_prefetch(later + at);
		frame->data_off += plan->max_head_len - record->head_len;
		frame->data_len =
			record->head_len + record->payload_len - sizeof(struct run_payload);
		frame->pkt_len = frame->data_len;
		memcpy(rte_pktmbuf_mtod(frame, void *), record->head, record->head_len);
	}
	core->position += n;
	core->n_built = count;
	core->n_taken = 0;
}

/*
 * Offers the rest of the burst to the port, and returns how many frames the port took. It records
 * the time of sending for those, and adds them to the round's counts.
 */
static unsigned int transmit(struct core *core)
{
	struct run_round *round = core->round;
	struct pv_port *port = &round->links->ports[core->index][RUN_WEST];
	const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);
	const uint16_t n = port->transmit(port, core->frames + core->n_taken,
					  (uint16_t)(core->n_built - core->n_taken));
	unsigned int valid = 0;

	for (unsigned int i = 0; i < n; i++) {
		struct run_record *record = core->records[core->n_taken++];

		record->sent_ns = now_ns;
		valid += record->fate == RUN_VALID;
	}
	ADD(round->sent, n);
	ADD(round->awaited, valid);
	return n;
}

/*
 * Returns whether an unpaced round of a slow protocol has SLOW_WINDOW valid packets in flight, and
 * must wait. For any other round it returns false.
 */
static bool window_is_full(const struct run_round *round)
{
	return round->pace.unpaced && round->plan->nodes->params.protocol->slow &&
	       LOAD(round->awaited) >= LOAD(round->n_arrivals) + SLOW_WINDOW;
}

/* Returns how many of the core's packets are due: whole units, and at most a burst. */
static unsigned int count_due(const struct core *core, uint64_t elapsed_ns)
{
	const struct run_plan *plan = core->round->plan;
	uint64_t end = PV_MIN(core->position + PV_BURST, plan->count);

	if (!core->round->pace.unpaced) {
		const uint64_t due = (uint64_t)((double)elapsed_ns * plan->rate / PV_NS_PER_S) + 1;

		end = PV_MIN(end, PV_ROUND_UP(due, plan->unit));
	}
	return (unsigned int)(end - core->position);
}

/* Returns whether the core has packets left that it may still send in this round. */
static bool has_more(const struct core *core, uint64_t now_ns)
{
	const struct run_round *round = core->round;
	const struct run_plan *plan = round->plan;
	const struct pv_timing *timing = &plan->nodes->params.timing;
	const uint64_t stamp_ns = plan->first_ns + run_plan_due_ns(plan, core->position);
	const uint64_t clock_ns = now_ns + round->stamp_offset_ns;

	if (*plan->stop || clock_ns > stamp_ns + timing->lifetime_ns * 3 / 4)
		return false;
	if (core->n_taken < core->n_built)
		return true;
	if (core->position == plan->count)
		return false;
	return !round->pace.unpaced || core->position == 0 ||
	       (now_ns - round->start_ns < round->pace.limit_ns &&
		stamp_ns < clock_ns + timing->skew_ns * 3 / 4);
}

void run_progress_show(struct run_progress *progress, uint64_t elapsed_ns, uint64_t sent,
		       uint64_t returned)
{
	const double seconds = (double)(elapsed_ns - progress->shown_ns) / PV_NS_PER_S;

	fprintf(stderr, "%7.1f s  sent %10.0f pps  returned %10.0f pps\n",
		(double)elapsed_ns / PV_NS_PER_S, (double)(sent - progress->shown_sent) / seconds,
		(double)(returned - progress->shown_returned) / seconds);
	progress->shown_ns = elapsed_ns;
	progress->shown_sent = sent;
	progress->shown_returned = returned;
}

/*
 * Prints a progress line if the round has one and the trial has entered a new second. @elapsed_ns
 * counts from the start of this round.
 */
static void show_progress(const struct run_round *round, uint64_t elapsed_ns)
{
	struct run_progress *progress = round->pace.progress;

	if (progress == NULL)
		return;
	elapsed_ns += progress->elapsed_ns;
	if (elapsed_ns / PV_NS_PER_S > progress->shown_ns / PV_NS_PER_S)
		run_progress_show(progress, elapsed_ns, progress->sent + LOAD(round->sent),
				  progress->returned + LOAD(round->n_arrivals));
}

/* Yields the CPU to a device that shares it, but not for the short waits of a busy round. */
static void yield_if_idle(struct core *core, bool idle, uint64_t now_ns)
{
	if (!idle)
		core->busy_ns = now_ns;
	else if (now_ns - core->busy_ns > IDLE_NS)
		sched_yield();
}

/*
 * Sends the core's packets as they fall due, and receives between bursts, for as long as has_more()
 * allows. It then frees any unsent frames, adds the core's times and position to the round, and
 * takes the core out of round->senders.
 */
static void send_all(struct core *core)
{
	struct run_round *round = core->round;
	uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC), blocked_ns = 0;

	while (has_more(core, now_ns)) {
		const uint64_t began_ns = now_ns;
		const int received = receive(core);
		bool blocked = window_is_full(round);
		unsigned int sent = 0;

		if (core->n_taken == core->n_built && !blocked)
			build_burst(core, count_due(core, now_ns - round->start_ns));
		if (core->n_taken < core->n_built && received >= 0) {
			sent = transmit(core);
			blocked = core->n_taken < core->n_built;
		}
		yield_if_idle(core, sent == 0 && received <= 0, now_ns);
		now_ns = pv_clock_ns(CLOCK_MONOTONIC);
		if (blocked && now_ns - began_ns < PREEMPTED_NS)
			blocked_ns += now_ns - began_ns;
		if (core->index == 0)
			show_progress(round, now_ns - round->start_ns);
	}
	rte_pktmbuf_free_bulk(core->frames + core->n_taken, core->n_built - core->n_taken);
	ADD(round->blocked_ns, blocked_ns);
	STORE_MAX(round->sending_ns, pv_time_before(now_ns, round->start_ns));
	STORE_MAX(round->reached, core->position);
	STORE_MAX(round->heard_ns, now_ns);
	__atomic_fetch_sub(&round->senders, 1, __ATOMIC_RELEASE);
}

/* Returns whether all cores have finished sending and no more packets are worth waiting for. */
static bool is_over(const struct run_round *round, uint64_t now_ns)
{
	return __atomic_load_n(&round->senders, __ATOMIC_ACQUIRE) == 0 &&
	       (LOAD(round->n_arrivals) > round->plan->max_arrivals ||
		now_ns > LOAD(round->heard_ns) + (LOAD(round->n_arrivals) >= LOAD(round->awaited)
							  ? LINGER_NS
							  : round->pace.timeout_ns));
}

/* Runs the round on one lcore: waits for the start, sends, and receives until the round is over. */
static int play(void *context)
{
	struct core core = { .round = context,
			     .index = (unsigned int)rte_lcore_index((int)rte_lcore_id()) };
	uint64_t now_ns;

	if (core.index >= core.round->plan->args->cores.count)
		return 0;
	while ((now_ns = pv_clock_ns(CLOCK_MONOTONIC)) < core.round->start_ns) {
		if (*core.round->plan->stop)
			break;
		yield_if_idle(&core, receive(&core) <= 0, now_ns);
	}
	send_all(&core);
	/* Read the clock before polling, so that a preempted core does not time out early. */
	do {
		now_ns = pv_clock_ns(CLOCK_MONOTONIC);
		yield_if_idle(&core, receive(&core) <= 0, now_ns);
	} while (!is_over(core.round, now_ns));
	return 0;
}

/*
 * Returns a mask that spreads the sample over the whole round. A packet is sampled if its number
 * has none of the mask's bits.
 */
static uint32_t choose_sample(const struct run_round *round)
{
	const uint64_t total = (uint64_t)round->plan->core_span * round->plan->args->cores.count;
	const uint32_t run = round->max_samples > SAMPLE_RUN ? SAMPLE_RUN : 1;

	return (rte_align32pow2((uint32_t)((total - 1) / round->max_samples + 1)) - 1) * run;
}

void run_round_play(struct run_round *round, struct run_pace pace)
{
	const struct run_plan *plan = round->plan;
	const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);
	const uint64_t clock_ns = pv_clock_ns(CLOCK_REALTIME);
	/* Starting a little before the stamps say saves waiting out the plan's margin. */
	const uint64_t wait_ns =
		pv_time_before(plan->first_ns, clock_ns + plan->nodes->params.timing.skew_ns / 4);

	*round = (struct run_round){
		.plan = round->plan,
		.links = round->links,
		.pool = round->pool,
		.samples = round->samples,
		.sample_buffers = round->sample_buffers,
		.sample_stride = round->sample_stride,
		.max_samples = round->max_samples,
		.pace = pace,
		.start_ns = now_ns + PV_MAX(wait_ns, LEAD_IN_NS),
		.stamp_offset_ns = clock_ns - now_ns,
		.sample_mask = choose_sample(round),
		.senders = plan->args->cores.count,
	};
	run_links_solicit(round->links);
	rte_eal_mp_remote_launch(play, round, CALL_MAIN);
	rte_eal_mp_wait_lcore();
}

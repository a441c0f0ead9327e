/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes the packets of a round, by passing payloads through the nodes before the device. */
#include <math.h>
#include <rte_launch.h>
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/common/forgery.h"
#include "apps/trafficgen/run/plan.h"
#include "core/worker.h"
#include "util/memory.h"

#define BATCHES_PER_S 100 /* at least; a batch has one time for all its stamps */
#define COST_MARGIN 1.15
#define LOG_THRESHOLD_NS (3 * PV_NS_PER_S)
#define SPARE_ARRIVALS 1024 /* room for duplicates; any more are only counted */

/* The state of one core while it makes its share of a plan. */
struct maker {
	struct run_plan *plan;
	struct run_faults faults;
	struct run_traversal traversal;
	uint8_t *buffers;
	size_t headroom;
	size_t stride;
	uint32_t made;
	uint64_t cpu_ns;
	bool failed;
};

/*
 * Sets up @maker for @core, and allocates maker->buffers for a burst, which the caller frees.
 * Returns 0 or -ENOMEM.
 */
static int maker_init(struct maker *maker, struct run_plan *plan, unsigned int core)
{
	*maker = (struct maker){
		.plan = plan,
		.traversal = { .core = core,
			       .end_hop = plan->args->hop,
			       .flush = plan->group_size < plan->nodes->group_size },
		.headroom = plan->links->neighbors[RUN_WEST].outer_len +
			    plan->nodes->sessions[0]->header_len,
	};
	maker->stride = PV_ROUND_UP(maker->headroom + plan->args->sizes.longest, PV_CACHE_LINE);
	maker->buffers = calloc(PV_BURST, maker->stride);
	return maker->buffers != NULL ? 0 : -ENOMEM;
}

/* Returns a payload of @len bytes in the maker's buffer @index, with headroom for the headers. */
static struct pv_packet blank_packet(const struct maker *maker, size_t index, uint16_t len)
{
	return (struct pv_packet){
		.data = maker->buffers + index * maker->stride + maker->headroom,
		.buffer = maker->buffers,
		.len = len,
		.headroom = (uint16_t)maker->headroom,
	};
}

/*
 * Sets @error to the commonest reason for which the nodes before the device have dropped the
 * maker's packets, and returns -EINVAL.
 */
static int fail_to_make(const struct maker *maker, struct pv_error *error)
{
	return pv_fail(error, EINVAL,
		       "the nodes before the device drop its packets as %s; make the lab anew",
		       pv_verdict_name(run_commonest_drop(maker->traversal.dropped)));
}

/* Fails unless the local copy of the device drops all @n @packets once their proofs are broken. */
static int check_invalid_is_dropped(struct maker *maker, struct pv_packet *packets, unsigned int n,
				    struct pv_error *error)
{
	const struct run_plan *plan = maker->plan;

	for (unsigned int i = 0; i < n; i++)
		pv_break_proof(plan->nodes->params.protocol, &packets[i]);
	maker->traversal.first_hop = maker->traversal.end_hop++;
	maker->traversal.flush = true;
	if (run_nodes_carry(plan->nodes, &maker->traversal, packets, n) == 0)
		return 0;
	return pv_fail(error, EINVAL, "--invalid: hop %u checks no proof; leave it out",
		       plan->args->hop);
}

/*
 * Makes a sample group, sets plan->stride from it, and tries --invalid on it. In a full group,
 * headers can be far shorter than the maximum that the session allows for.
 */
static int try_group(struct run_plan *plan, struct pv_error *error)
{
	struct pv_packet packets[PV_BURST];
	struct maker maker;
	size_t len = 0;
	unsigned int n;
	int ret = 0;

	if (maker_init(&maker, plan, 0) < 0)
		return pv_fail_memory(error);
	for (size_t i = 0; i < plan->group_size; i++)
		packets[i] = blank_packet(&maker, i, sizeof(struct run_payload));
	maker.traversal.now_ns = pv_clock_ns(CLOCK_REALTIME);
	n = run_nodes_carry(plan->nodes, &maker.traversal, packets, plan->group_size);
	for (size_t i = 0; i < n; i++)
		len = PV_MAX(len, packets[i].len);
	len += plan->links->neighbors[RUN_WEST].outer_len;
	plan->stride = PV_ROUND_UP(sizeof(struct run_record) + len, alignof(struct run_record));
	if (n != plan->group_size)
		ret = fail_to_make(&maker, error);
	else if (plan->args->faults.invalid != 0)
		ret = check_invalid_is_dropped(&maker, packets, n, error);
	free(maker.buffers);
	return ret;
}

/* Sets plan->group_wait_ns, by giving the source one packet and asking when its timer is due. */
static int measure_wait(struct run_plan *plan, struct pv_error *error)
{
	struct pv_packet packet;
	struct maker maker;

	if (maker_init(&maker, plan, 0) < 0)
		return pv_fail_memory(error);
	packet = blank_packet(&maker, 0, sizeof(struct run_payload));
	maker.traversal =
		(struct run_traversal){ .end_hop = 1, .now_ns = pv_clock_ns(CLOCK_REALTIME) };
	if (run_nodes_carry(plan->nodes, &maker.traversal, &packet, 1) == 0)
		plan->group_wait_ns = pv_time_before(pv_worker_due(plan->nodes->workers[0][0]),
						     maker.traversal.now_ns);
	maker.traversal.flush = true;
	run_nodes_carry(plan->nodes, &maker.traversal, &packet, 0);
	free(maker.buffers);
	return 0;
}

/*
 * Returns the largest group that the source could fill from evenly spaced packets at @rate. A
 * source under test forms its groups itself.
 */
static unsigned int group_size_at(const struct run_plan *plan, uint64_t rate)
{
	unsigned int size = plan->args->hop != 0 ? plan->nodes->group_size : 1;

	while (rate != 0 && size > 1 && (size - 1) * PV_NS_PER_S / rate >= plan->group_wait_ns)
		size /= 2;
	return size;
}

int run_plan_fit(struct run_plan *plan, uint64_t rate, struct pv_error *error)
{
	const struct run_arguments *args = plan->args;
	const unsigned int group_size = group_size_at(plan, rate);

	if (group_size == plan->group_size)
		return 0;
	plan->group_size = group_size;
	plan->unit = PV_MAX(group_size, args->faults.reorder != 0 ? 2U : 1U);
	return try_group(plan, error);
}

int run_plan_init(struct run_plan *plan, struct pv_error *error)
{
	const bool wrapped = plan->args->hop != 0;

	/* Start at a random number, so that packets left from an earlier run are ignored. */
	pv_random(&plan->round, sizeof(plan->round));
	plan->max_head_len = plan->links->neighbors[RUN_WEST].outer_len +
			     (wrapped ? plan->nodes->sessions[0]->header_len : 0) +
			     sizeof(struct run_payload);
	if (wrapped && plan->nodes->group_size > 1 && measure_wait(plan, error) < 0)
		return -ENOMEM;
	return run_plan_fit(plan, plan->args->rate, error);
}

void run_plan_clear(struct run_plan *plan)
{
	pv_region_free(plan->records, plan->memory_len);
	plan->records = NULL;
	plan->memory_len = 0;
}

uint64_t run_plan_capacity(const struct run_plan *plan)
{
	const uint64_t step = (uint64_t)plan->args->cores.count * plan->unit;
	const uint64_t fit = plan->args->memory_len / (plan->stride + sizeof(struct run_arrival));

	return PV_MAX(fit / step, 1) * step;
}

/*
 * Decides whether fault number @fault hits packet @serial, with probability @share. The choice is a
 * fixed hash, so the same packets get the same faults in every run.
 */
static bool fault_applies(double share, uint64_t serial, uint64_t fault)
{
	static const uint64_t seed[2] = { 0x243f6a8885a308d3, 0x13198a2e03707345 };

	return share != 0 &&
	       (double)(pv_mix(pv_mix(serial, seed) + fault, seed) >> 32) < share * 0x1p32;
}

/* Chooses the size, flow and faults of the core's packet at @position. */
static void init_record(const struct maker *maker, uint32_t position, struct run_record *record)
{
	const struct run_plan *plan = maker->plan;
	const unsigned int n_cores = plan->args->cores.count, core = maker->traversal.core;
	const unsigned int own_flows = (plan->args->flows - core + n_cores - 1) / n_cores;
	const uint64_t serial = plan->serial + (uint64_t)core * plan->core_span + position;

	*record = (struct run_record){
		.payload_len = pv_sizes_at(&plan->args->sizes, serial),
		.flow = (uint16_t)(serial / plan->unit % own_flows * n_cores + core),
		.swapped = fault_applies(2 * maker->faults.reorder, serial / 2, 0),
	};
	if (fault_applies(maker->faults.invalid, serial / plan->group_size, 1))
		record->fate = RUN_INVALID;
	if (fault_applies(maker->faults.loss, serial, 2))
		record->fate = RUN_WITHHELD;
	/* The last packets are valid, since their return shows that the device has finished. */
	if (position != 0 && position + plan->unit >= plan->core_span)
		record->fate = RUN_VALID;
}

/* Corrupts @packet if it is to be invalid, encapsulates it, and copies its head to its record. */
static void store_head(const struct run_plan *plan, struct pv_packet *packet)
{
	struct run_record *record = packet->buffer;

	if (record->fate == RUN_INVALID)
		pv_break_proof(plan->nodes->params.protocol, packet);
	packet->flow = record->flow;
	run_links_wrap(plan->links, packet);
	record->head_len =
		(uint16_t)(packet->len - record->payload_len + sizeof(struct run_payload));
	memcpy(record->head, packet->data, record->head_len);
}

/* Returns the destination of @flow. Only a source under test needs that to pick the session. */
static struct pv_address destination_of(const struct run_plan *plan, uint16_t flow)
{
	const unsigned int session = flow % plan->args->sessions;

	return plan->args->hop == 0 && session != 0 ? pv_lab_extra_address(session)
						    : plan->links->hosts[RUN_EAST];
}

/* Makes the core's next @n packets. Returns false if the nodes do not forward them all. */
static bool make_batch(struct maker *maker, unsigned int n)
{
	const struct run_plan *plan = maker->plan;
	const uint32_t first = maker->traversal.core * plan->core_span + maker->made;
	/* A group that is not full is cut off by a flush, so each goes through the nodes alone. */
	const unsigned int step = maker->traversal.flush ? plan->group_size : n;
	struct pv_packet packets[PV_BURST];

	for (unsigned int i = 0; i < n; i++) {
		struct run_record *record = run_plan_record(plan, first + i);
		struct pv_address to;
		struct run_payload *payload;

		init_record(maker, maker->made + i, record);
		packets[i] = blank_packet(maker, i, record->payload_len);
		packets[i].buffer = record;
		packets[i].flow = record->flow;
		payload = (struct run_payload *)packets[i].data;
		to = destination_of(plan, record->flow);
		run_payload_write(payload, plan->links, &to, record->payload_len, record->flow);
		pv_put32(&payload->tag.round, plan->round);
		pv_put32(&payload->tag.number, first + i);
	}
	maker->traversal.now_ns = plan->first_ns + run_plan_due_ns(plan, maker->made);
	for (unsigned int at = 0; at < n; at += step)
		if (run_nodes_carry(plan->nodes, &maker->traversal, packets + at, step) != step)
			return false;
	for (unsigned int i = 0; i < n; i++)
		store_head(plan, &packets[i]);
	maker->made += n;
	return true;
}

/*
 * Makes the calling lcore's share of the plan. It stops early if the stamps get too old. It always
 * returns 0, and reports a failure in its maker.
 */
static int make_share(void *makers)
{
	const unsigned int core = (unsigned int)rte_lcore_index((int)rte_lcore_id());
	struct maker *maker = (struct maker *)makers + core;
	const struct run_plan *plan = ((struct maker *)makers)->plan;
	const uint64_t deadline_ns = plan->first_ns + plan->nodes->params.timing.lifetime_ns / 4;
	const uint64_t began_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const unsigned int wanted = (unsigned int)PV_MIN(plan->rate / BATCHES_PER_S + 1, PV_BURST);
	const unsigned int batch = PV_ROUND_UP(wanted, plan->unit);

	if (core >= plan->args->cores.count)
		return 0;
	do
		maker->failed = !make_batch(maker, PV_MIN(batch, plan->core_span - maker->made));
	while (!maker->failed && maker->made < plan->core_span && !*plan->stop &&
	       pv_clock_ns(CLOCK_REALTIME) < deadline_ns);
	maker->cpu_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	return 0;
}

/*
 * Makes room for @count records and their arrivals. If the memory has to grow, the old records are
 * lost. Returns 0 or -ENOMEM.
 */
static int reserve(struct run_plan *plan, size_t count, struct pv_error *error)
{
	const size_t records_len = count * plan->stride;
	const size_t len = records_len + (count + SPARE_ARRIVALS) * sizeof(struct run_arrival);

	if (len > plan->memory_len) {
		run_plan_clear(plan);
		plan->records = pv_region_new(len);
		if (plan->records == NULL)
			return pv_fail(error, ENOMEM, "no %zu MB for the packets; lower --memory",
				       len >> 20);
		plan->memory_len = len;
	}
	plan->arrivals = (struct run_arrival *)(plan->records + records_len);
	plan->max_arrivals = count + SPARE_ARRIVALS;
	return 0;
}

/* Runs make_share() on all cores, and cuts the round down to the shortest share. */
static int make_shares(struct run_plan *plan, struct maker *makers, struct pv_error *error)
{
	rte_eal_mp_remote_launch(make_share, makers, CALL_MAIN);
	rte_eal_mp_wait_lcore();
	plan->count = plan->core_span;
	for (const struct maker *maker = makers; maker < makers + plan->args->cores.count;
	     maker++) {
		if (maker->failed)
			return fail_to_make(maker, error);
		plan->count = PV_MIN(plan->count, maker->made);
	}
	plan->cost_ns = (double)makers->cpu_ns / makers->made;
	return 0;
}

int run_plan_make(struct run_plan *plan, double rate, uint64_t duration_ns,
		  struct run_faults faults, struct pv_error *error)
{
	const unsigned int n_cores = plan->args->cores.count;
	const uint64_t most = run_plan_capacity(plan) / n_cores;
	const double units = ceil(rate * (double)duration_ns / PV_NS_PER_S / n_cores / plan->unit);
	/* The source's stamps never go back, so this round must follow the previous one. */
	const uint64_t free_ns =
		plan->count != 0 ? plan->first_ns + run_plan_due_ns(plan, plan->count - 1) : 0;
	struct maker *makers;
	uint64_t making_ns;
	int ret = 0;

	plan->round++;
	plan->rate = rate / n_cores;
	plan->core_span = (uint32_t)PV_MIN(PV_MAX(units, 1) * plan->unit, (double)most);
	if (reserve(plan, (size_t)plan->core_span * n_cores, error) < 0)
		return -ENOMEM;
	making_ns = (uint64_t)(COST_MARGIN * plan->cost_ns * plan->core_span);
	if (making_ns > LOG_THRESHOLD_NS)
		pv_cli_log("preparing %u packets, for about %.0f s", plan->core_span * n_cores,
			   (double)making_ns / PV_NS_PER_S);
	plan->first_ns = PV_MAX(pv_clock_ns(CLOCK_REALTIME) + making_ns, free_ns);

	makers = calloc(n_cores, sizeof(*makers));
	if (makers == NULL)
		return pv_fail_memory(error);
	for (unsigned int core = 0; core < n_cores; core++) {
		ret |= maker_init(&makers[core], plan, core);
		makers[core].faults = faults;
	}
	ret = ret == 0 ? make_shares(plan, makers, error) : pv_fail_memory(error);
	for (unsigned int core = 0; core < n_cores; core++)
		free(makers[core].buffers);
	free(makers);
	plan->serial += (uint64_t)plan->core_span * n_cores;
	return ret;
}

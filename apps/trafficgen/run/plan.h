/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A plan holds the packets of one round, which are made before the round starts. A source takes
 * several times as long for a packet as a router does, so making packets while sending would
 * measure the generator. Each packet is stamped with the time at which it is due. Only its head is
 * stored, because the rest of every payload is zeros.
 */
#pragma once

#include <signal.h>

#include "apps/trafficgen/run/payload.h"

enum run_fate {
	RUN_VALID,
	RUN_INVALID,
	RUN_WITHHELD, /* never sent, to simulate loss before the device */
};

/* One planned packet. Records lie plan->stride bytes apart, in the order of their numbers. */
struct run_record {
	uint64_t sent_ns; /* 0 until it is sent */
	uint16_t head_len;
	uint16_t payload_len;
	uint16_t flow;
	uint8_t fate;
	bool swapped : 1; /* trades places with the packet whose number is its own ^ 1 */
	bool returned : 1;
	uint8_t head[]; /* the frame, up to the end of its tag */
};

/* One packet that has come back from the device. */
struct run_arrival {
	uint64_t time_ns;
	uint32_t number;
	uint32_t len; /* of the frame */
};

struct run_plan {
	const struct run_arguments *args;
	const struct run_nodes *nodes;
	const struct run_links *links;
	const volatile sig_atomic_t *stop;
	unsigned int group_size; /* the size of a group as it is sent */
	unsigned int unit;	 /* the packets that are sent together: a group, or a pair */
	uint64_t group_wait_ns;	 /* how long the source holds a packet for others to join it */
	size_t max_head_len;	 /* in a group of any size */
	double cost_ns;		 /* the CPU time to make one packet, as last measured */
	uint64_t serial;	 /* the packets made for earlier rounds of the trial */

	uint32_t round;
	double rate;	    /* packets a second on each core */
	uint64_t first_ns;  /* when the first packets are due, by the clock of stamps */
	uint32_t count;	    /* the packets that each core is to send */
	uint32_t core_span; /* from the number of one core's first packet to the next one's */
	uint8_t *records;
	size_t stride;
	struct run_arrival *arrivals;
	size_t max_arrivals;
	size_t memory_len;
};

/*
 * Prepares for rounds at the rate of the arguments. Set args, nodes, links and stop first. Call
 * run_plan_clear() even if it fails.
 */
PV_MUST_CHECK int run_plan_init(struct run_plan *plan, struct pv_error *error);

/*
 * Chooses the size of groups for a trial at @rate, which is 0 if it is unpaced. For that size it
 * sizes the records, and checks that --invalid has a proof to break.
 */
PV_MUST_CHECK int run_plan_fit(struct run_plan *plan, uint64_t rate, struct pv_error *error);

/* Frees the records and arrivals. The plan keeps its settings, and can make another round. */
void run_plan_clear(struct run_plan *plan);

/* Returns the most packets that one round can have within --memory. */
uint64_t run_plan_capacity(const struct run_plan *plan);

/*
 * Makes the packets of the next round, on all cores. The round may be shorter than @duration_ns,
 * either for lack of memory or because making it takes so long that the first stamps would expire.
 */
PV_MUST_CHECK int run_plan_make(struct run_plan *plan, double rate, uint64_t duration_ns,
				struct run_faults faults, struct pv_error *error);

/* Returns the record of packet @number, without checking that the plan has one. */
PV_INLINE struct run_record *run_plan_record(const struct run_plan *plan, size_t number)
{
	return (struct run_record *)(plan->records + number * plan->stride);
}

/* Returns the record of packet @number, or NULL if this round has not sent that packet. */
PV_INLINE struct run_record *run_plan_find_sent(const struct run_plan *plan, uint32_t number)
{
	if (number / plan->core_span >= plan->args->cores.count ||
	    number % plan->core_span >= plan->count || run_plan_record(plan, number)->sent_ns == 0)
		return NULL;
	return run_plan_record(plan, number);
}

/* Returns when each core's packet at @position is due, counted from the start of the round. */
PV_INLINE uint64_t run_plan_due_ns(const struct run_plan *plan, uint32_t position)
{
	return (uint64_t)(position * (double)PV_NS_PER_S / plan->rate);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts what became of the packets of a trial, summed over its rounds. */
#pragma once

#include "apps/trafficgen/run/round.h"
#include "core/protocol_totals.h"
#include "util/latency.h"

enum run_bottleneck {
	RUN_NO_BOTTLENECK,
	RUN_BY_DEVICE,
	RUN_BY_LINK,
	RUN_BY_GENERATOR,
};

/* Returns the word for @bottleneck in the output. */
const char *run_bottleneck_name(enum run_bottleneck bottleneck);

/* Returns the explanation that the table prints after the name. */
const char *run_bottleneck_meaning(enum run_bottleneck bottleneck);

struct run_stats {
	uint64_t rate; /* the requested packets a second, or 0 for unpaced */
	unsigned int rounds;
	unsigned int group_size; /* as the generator sent them */
	uint64_t planned_ns;	 /* what the sending should have taken at that rate */
	uint64_t sending_ns;	 /* what the sending took */
	uint64_t elapsed_ns;	 /* the time up to the last packet's return */
	uint64_t blocked_ns;	 /* the time in which the port accepted no more */

	/* sent = received + lost + lost_with_group + invalid */
	uint64_t sent;
	uint64_t received;
	uint64_t lost;
	uint64_t lost_with_group; /* lost because another packet of its group was not sent */
	uint64_t invalid;
	uint64_t withheld;
	uint64_t swapped; /* sent behind the next packet of their flow */
	uint64_t reordered;
	uint64_t missed; /* dropped by the generator's own port */
	uint64_t sent_payload_len;
	uint64_t sent_frame_len;
	uint64_t received_payload_len;
	uint64_t received_frame_len;

	/* What the rest of the path made of the sampled packets. */
	uint64_t verified;
	uint64_t refused[PV_VERDICTS];

	/* Each of these counts a mistake of the device. */
	uint64_t duplicated;
	uint64_t invalid_passed;
	uint64_t wrong;

	uint64_t device_dropped[PV_VERDICTS];
	struct pv_protocol_totals own; /* the device's counters; the findings of later nodes too */
	enum run_bottleneck bottleneck;
	struct pv_latency latency;
};

/* Adds the counts of a finished round. run_verify() adds those of its sample. */
void run_stats_add(struct run_stats *stats, const struct run_round *round);

/* Returns -EBADMSG, with a message, if the device has made a mistake. */
PV_MUST_CHECK int run_stats_check(const struct run_stats *stats, struct pv_error *error);

/* Returns the rate of @count events in @time_ns, for each second. A time of 0 counts as 1 ns. */
static inline double run_per_second(uint64_t count, uint64_t time_ns)
{
	return (double)count * PV_NS_PER_S / (double)PV_MAX(time_ns, 1);
}

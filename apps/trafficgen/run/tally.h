/* SPDX-License-Identifier: BSD-3-Clause */
/* What became of the packets of a trial, summed over its rounds. */
#pragma once

#include "apps/trafficgen/run/latency.h"
#include "apps/trafficgen/run/round.h"

enum run_bottleneck {
	RUN_NO_BOTTLENECK,
	RUN_BY_DEVICE,
	RUN_BY_LINK,
	RUN_BY_GENERATOR,
};

struct run_tally {
	uint64_t rate; /* that was asked for, or 0 */
	unsigned int rounds;
	uint64_t planned_ns; /* what the sending should have taken at that rate */
	uint64_t sending_ns; /* what it took */
	uint64_t elapsed_ns; /* and up to the last packet's return */
	uint64_t blocked_ns; /* while the device took no more */

	/* sent = received + lost + lost_with_group + invalid */
	uint64_t sent;
	uint64_t received;
	uint64_t lost;
	uint64_t lost_with_group; /* of which another packet was not sent */
	uint64_t invalid;
	uint64_t withheld;
	uint64_t swapped; /* sent behind the next packet of their flow */
	uint64_t reordered;
	uint64_t missed; /* by the generator's own port */
	uint64_t sent_payload_len;
	uint64_t received_payload_len;
	uint64_t received_frame_len;

	/* The sample. */
	uint64_t verified;
	uint64_t refused[PV_VERDICTS];

	/* Any of these is the device's mistake. */
	uint64_t duplicated;
	uint64_t invalid_passed;
	uint64_t wrong;

	uint64_t device_dropped[PV_VERDICTS];
	enum run_bottleneck bottleneck;
	struct run_latency latency;
};

/* Adds a round that has been played, apart from its sample. */
void run_tally_add(struct run_tally *tally, const struct run_round *round);

/* Fails with a message if the device has made a mistake. */
PV_MUST_CHECK int run_tally_judge(const struct run_tally *tally, struct pv_error *error);

static inline double run_per_second(uint64_t count, uint64_t time_ns)
{
	return (double)count * PV_NS_PER_S / (double)PV_MAX(time_ns, 1);
}

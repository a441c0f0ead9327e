/* SPDX-License-Identifier: BSD-3-Clause */
/* Times one node of a path. docs/how-to/bench.md describes the method. */
#pragma once

#include "apps/trafficgen/bench/tally.h"
#include "config/config.h"
#include "lab/lab.h"

/* Packets are prepared and timed this many at a time, or in a slow protocol a burst at a time. */
#define BENCH_ROUND 1024

struct bench_setup {
	struct pv_lab lab;
	enum pv_role role;
	size_t payload_len;
	uint32_t sessions;
	unsigned int interleave; /* how many groups are on a link at once, packet by packet */
	unsigned int burst;
	unsigned int cores;
	double loss_percent;
	double invalid_percent;
	bool ring;	      /* time the whole worker loop, on ring ports */
	bool size_the_filter; /* for the rate that is reached */
	uint64_t duration_ns;
	uint64_t packets;	  /* if not 0, this ends the run, and not the duration */
	const struct pv_sha *sha; /* for the timed node, or NULL for the usual one */
};

struct bench_result {
	struct bench_tally tally; /* of all cores */
	double mean_ns;		  /* for each packet that reached the node */
	double best_ns;		  /* the same, in the fastest stretch of the run */
	double prepared_ns; /* the mean after idle time, or 0 if the protocol has no use for that */
	double mpps;
	uint64_t replay_rate; /* 0 if the node ran no filter */
	uint64_t memory_len;
	size_t header_len;
	const char *aes_backend;
	const char *sha_backend;
};

static inline unsigned int bench_timed_hop(const struct bench_setup *setup)
{
	if (setup->role == PV_ROLE_ROUTER)
		return setup->lab.hops / 2;
	return setup->role == PV_ROLE_SOURCE ? 0 : setup->lab.hops;
}

static inline unsigned int bench_round_len(const struct bench_setup *setup)
{
	return setup->lab.protocol->slow ? PV_BURST : BENCH_ROUND;
}

/* Refuses a run whose sessions would need keys for too many epochs. */
PV_MUST_CHECK int bench_check_epochs(const struct bench_setup *setup, struct pv_error *error);

/* Returns -EBADMSG, with all of @result, if the node did not treat the packets as it should. */
PV_MUST_CHECK int bench_run(const struct bench_setup *setup, struct bench_result *result,
			    struct pv_error *error);

/* SPDX-License-Identifier: BSD-3-Clause */
/* The parameters and the result of a benchmark run, which all parts of the benchmark share. */
#pragma once

#include "apps/trafficgen/bench/counters.h"
#include "config/config.h"
#include "core/protocol_totals.h"
#include "lab/lab.h"
#include "lab/sizes.h"

/* Packets are prepared and timed this many at a time, or in a slow protocol a burst at a time. */
#define BENCH_ROUND 1024

/* What is told of each timed part of a run on one core. */
struct bench_observer {
	void (*reset)(void);		   /* the warm-up is over */
	void (*begin)(struct pv_aes *aes); /* that of the timed node's worker */
	void (*end)(struct pv_aes *aes);
	void (*count)(unsigned int packets, uint64_t cpu_ns); /* after the end */
};

struct bench_setup {
	struct pv_lab lab;
	enum pv_role role;
	unsigned int hop; /* the position of the node that is timed */
	struct pv_sizes sizes;
	uint32_t sessions;
	unsigned int interleave; /* how many groups are on a link at once, packet by packet */
	unsigned int burst;
	unsigned int cores;
	double loss_percent;
	double invalid_percent;
	double reorder_percent;
	unsigned int cold_round; /* with --cold, the packets that new caches serve; else 0 */
	unsigned int repetition; /* each has other random choices */
	bool ring;		 /* time the whole worker loop, on ring ports */
	bool service;		 /* the router has a loop-back appliance */
	bool size_the_filter;	 /* size the replay filter for the rate that is reached */
	uint64_t duration_ns;
	uint64_t packets;	  /* if not 0, this count ends the run instead of the duration */
	const struct pv_sha *sha; /* for the timed node, or NULL for the usual one */
	const struct bench_observer *observer; /* or NULL */
};

struct bench_result {
	struct bench_counters counters; /* summed over all cores */
	struct pv_protocol_totals own;	/* the protocol's, at the timed node */
	double mean_ns;			/* for each packet that reached the node */
	double best_ns;			/* the mean in the fastest stretch of the run */
	double prepared_ns; /* the mean after precomputing while idle, or 0 without that */
	double mpps;
	uint64_t replay_rate; /* 0 if the node ran no filter */
	uint64_t memory_len;
	size_t header_len;
	const char *aes_backend;
	const char *sha_backend;
};

/* Returns the payload that the node passed on or delivered, in Gbit/s. */
static inline double bench_goodput_gbps(const struct bench_result *result)
{
	return result->mpps * 8 * (double)result->counters.accepted_bytes / 1000 /
	       (double)PV_MAX(result->counters.arrived, 1);
}

/* Returns the number of packets in one core's round. */
static inline unsigned int bench_round_len(const struct bench_setup *setup)
{
	if (setup->cold_round != 0)
		return setup->cold_round;
	return setup->lab.protocol->slow ? PV_BURST : BENCH_ROUND;
}

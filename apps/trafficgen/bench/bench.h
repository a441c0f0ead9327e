/* SPDX-License-Identifier: BSD-3-Clause */
/* Times one node of a path on one core. docs/performance.md describes the method. */
#pragma once

#include "config.h"
#include "lab.h"

/* Packets are prepared and timed this many at a time, or in a slow protocol a burst at a time. */
#define BENCH_ROUND 1024

struct bench_setup {
	struct pv_lab lab;
	enum pv_role role;
	size_t payload_len;
	uint32_t sessions;
	unsigned int interleave; /* how many groups are on a link at once, packet by packet */
	bool ring;		 /* time the whole worker loop, on ring ports */
	bool size_the_filter;	 /* for the rate that is reached */
	uint64_t duration_ns;
};

struct bench_result {
	uint64_t packets;
	uint64_t accepted;
	uint64_t elapsed_ns;
	double mean_ns;	    /* for each packet */
	double best_ns;	    /* the same, in the fastest stretch of the run */
	double prepared_ns; /* the mean after idle time, or 0 if the protocol has no use for that */
	uint64_t replay_rate;	 /* 0 if the node ran no filter */
	unsigned int group_size; /* the packets that fall together */
	enum pv_verdict a_drop;	 /* the reason for one of those that were not accepted */
	const char *backend;
};

PV_MUST_CHECK int bench_run(const struct bench_setup *setup, struct bench_result *result,
			    struct pv_error *error);

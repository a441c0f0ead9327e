/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a simulation has counted, by path, node and fault. It sets what the nodes have done beside
 * the truth about each packet. All times count from the start of the traffic.
 */
#pragma once

#include "scenario/fault.h"
#include "sim/frame.h"
#include "sim/outcome.h"
#include "util/latency.h"

#define PV_SIM_NEVER UINT64_MAX

/* The hosts' packets of one path, or of all. Each that was sent ends under one outcome. */
struct pv_sim_counts {
	uint64_t sent;
	uint64_t ended[PV_SIM_OUTCOMES];
	uint64_t attacked;
	uint64_t collateral; /* dropped by a node after the source, though no fault had touched them
			      */
	uint64_t duplicates; /* further deliveries of one packet */
	uint64_t altered;    /* deliveries with another payload than was sent */
	uint64_t good_bytes; /* of all other deliveries */
	/* Those that the source has put on its link, and their bytes there. */
	uint64_t wrapped;
	uint64_t header_bytes;
	uint64_t payload_bytes;
	uint64_t latency_sum_ns;
	uint64_t last_ns;	    /* when the latest delivery was */
	struct pv_latency *latency; /* NULL before the first delivery */
};

/* What one fault has done to one path. */
struct pv_sim_effect {
	uint64_t attacked;
	uint64_t stopped; /* a node has refused them */
	uint64_t audited; /* they were delivered, and an audit or a finding has them off the path */
	uint64_t succeeded; /* they were delivered all the same, or dropped by a fault that drops */
	/* When the first of each has happened, or PV_SIM_NEVER. */
	uint64_t attack_ns;
	uint64_t stop_ns;
	uint64_t alarm_ns;
	uint64_t loss_ns; /* when it last made the path lose a packet or a trial */
};

struct pv_sim_path_results {
	struct pv_sim_counts counts;
	uint64_t alarms;
	uint64_t false_alarms;
};

struct pv_sim_node_results {
	uint64_t forwarded;
	uint64_t ended[PV_SIM_OUTCOMES];
	uint64_t data_bytes;	/* the hosts' packets that it has sent on links, with headers */
	uint64_t control_bytes; /* and all other packets */
	uint64_t blamed;
};

/* A stretch of a path that the source's measurement suspects. */
struct pv_sim_blame {
	uint64_t at_ns;
	uint32_t path;
	unsigned int from, to; /* hops, with @from the lower */
	uint32_t touched_by;   /* a bit for each fault that had affected the path by then */
	uint32_t includes;     /* and for each of those that is on the stretch */
};

/* How one packet has ended. */
struct pv_sim_end {
	struct pv_sim_frame *frame;
	uint64_t at_ns;
	uint32_t node; /* the last that has had it */
	unsigned int outcome;
	uint32_t dropped_by; /* the bit of the fault that has dropped it, if one has */
	bool audited;	     /* an audit finds it off its path */
	bool again;	     /* it had been delivered before; pv_sim_results_ended() sets this */
};

struct pv_sim_results {
	const struct pv_topology *topology;
	const struct pv_sim_fault *faults;
	unsigned int n_faults;
	uint64_t duration_ns;

	struct pv_sim_counts total;
	bool occurred[PV_SIM_OUTCOMES]; /* for any packet or copy */
	struct pv_sim_path_results *paths;
	struct pv_sim_node_results *nodes;
	struct pv_sim_effect *effects; /* by path and then by fault */
	struct pv_sim_blame *blames;
	size_t n_blames;
	/* By a packet's number. Only replays make this necessary; otherwise it is NULL. */
	struct pv_sim_history {
		uint8_t delivered : 1;
		uint8_t original_ended : 1;
		uint8_t overtaken_by : 6; /* copied_by of the copy that has stood in for the
					     original */
	} *histories;
	size_t n_histories;
};

/*
 * Allocates the counts. The caller has set the first four fields. Clear them even if this fails.
 */
PV_MUST_CHECK int pv_sim_results_init(struct pv_sim_results *results);
void pv_sim_results_clear(struct pv_sim_results *results);

static inline struct pv_sim_effect *pv_sim_effect(const struct pv_sim_results *results,
						  uint32_t path, size_t fault)
{
	return &results->effects[(size_t)path * results->n_faults + fault];
}

/* Writes a new packet's payload, and counts it. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_sim_results_sent(struct pv_sim_results *results, struct pv_sim_frame *frame);

/* Counts any @frame that @node puts on a link. */
void pv_sim_results_forwarded(struct pv_sim_results *results, uint32_t node,
			      struct pv_sim_frame *frame);

/*
 * Counts the @end of a host's packet, or of a copy of one. A copy that is delivered before its
 * original has ended swaps its truth with that. Returns 0 or -ENOMEM.
 */
PV_MUST_CHECK int pv_sim_results_ended(struct pv_sim_results *results, struct pv_sim_end *end);

/* SPDX-License-Identifier: BSD-3-Clause */
/* Sets the nodes' counts side by side, and works out where a path loses or changes packets. */
#pragma once

#include "locate/messages.h"

/* What one node has answered. */
struct pv_observation {
	char name[PV_NAME_SIZE];
	bool has_service;
	bool silent;
	bool next_is_silent;
	enum pv_locate_status status;
	struct pv_census_counts counts[2]; /* forward and reverse */
};

struct pv_observations {
	char name[PV_NAME_SIZE]; /* of the path */
	const struct pv_protocol *protocol;
	unsigned int hops;
	unsigned int group_size;
	unsigned int seconds;
	uint64_t from_ns;
	uint64_t trials;
	bool is_down; /* the path's probes got no answer at the end */
	struct pv_observation at[PV_MAX_HOPS + 1];
};

static inline bool pv_observation_is_known(const struct pv_observation *at)
{
	return !at->silent && at->status == PV_LOCATE_OK;
}

enum pv_fault {
	PV_FAULT_LOSS,	   /* packets leave one node, and do not reach the other */
	PV_FAULT_CHANGE,   /* they reach it changed */
	PV_FAULT_DROP,	   /* one of the two nodes drops them, for a reason of its own */
	PV_FAULT_REJECTED, /* they fail validation, and no link shows why */
	PV_FAULT_SILENCE,  /* nothing comes back from beyond the first node */
	PV_FAULTS,
};

/* A link or, where the counts cannot tell, a stretch of links. Packets travel @from @to. */
struct pv_suspect {
	unsigned int from, to; /* hops */
	enum pv_fault fault;   /* the one that has cost the most packets */
	uint64_t worst;	       /* how many that one has cost */
	uint64_t packets;      /* how many all faults have cost there */
	uint64_t of;
};

/* What became of the packets of one direction at a node, and on the way to it. */
struct pv_hop_finding {
	uint64_t in, out;
	uint64_t lost;
	uint64_t changed; /* payloads; an estimate */
	bool has_delay;
	int64_t delay_us; /* the mean time from the sender */
};

struct pv_diagnosis {
	struct pv_hop_finding at[PV_MAX_HOPS + 1][2]; /* of the nodes that are known */
	/*
	 * In each direction, a node can end a link and a stretch from the sender, and start a link.
	 */
	struct pv_suspect suspects[6 * (PV_MAX_HOPS + 1)];
	unsigned int n_suspects;
};

void pv_find_suspects(const struct pv_observations *result, struct pv_diagnosis *diagnosis);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The demo's path: real worker loops on ring ports, stepped in turn, with this code as the wire
 * between them.
 *
 *   src ===== r1 ===== r2 ===== r3 ===== dst
 */
#pragma once

#include "core/protocol_totals.h"
#include "dataplane/worker/loop.h"

#define DEMO_HOPS 4

/* A slow protocol carries no more of the traffic than this. */
#define DEMO_SLOW_PACKETS 64

enum demo_fault {
	DEMO_NO_FAULT,
	DEMO_ALTER,  /* between r1 and r2, one bit of the payload */
	DEMO_SKIP,   /* r2 is left out */
	DEMO_SWAP,   /* r3 comes before r2 */
	DEMO_FORGE,  /* someone with no keys sends to r1 as src */
	DEMO_REPLAY, /* between r1 and r2, every packet a second time */
	DEMO_FAULTS,
};

/* Ethernet frames for the source's LAN. */
struct demo_traffic {
	struct pv_span *frames;
	size_t count;
};

struct demo_result {
	struct pv_counters node[DEMO_HOPS + 1];
	size_t offered;	 /* frames of the traffic that the source was given */
	uint64_t intact; /* delivered packets that equal the ones sent, in order */
	bool confirms;
	uint64_t confirmed;
	uint64_t mismatched;
	uint64_t strays; /* packets that an audit of the destination's log found off the path */
	struct pv_protocol_totals totals[DEMO_HOPS + 1];
	struct pv_path_finding finding[DEMO_HOPS + 1];
};

struct demo_path;

/* Returns a path with ports but no nodes yet, or NULL on failure. It borrows @pool. */
struct demo_path *demo_path_new(struct rte_mempool *pool, struct pv_error *error);
void demo_path_free(struct demo_path *path);

/* Makes fresh nodes, with a session of @protocol. */
PV_MUST_CHECK int demo_path_set_up(struct demo_path *path, const struct pv_protocol *protocol,
				   struct pv_error *error);

/* Starts the nodes, sends @traffic under @fault, and reads their counters. */
PV_MUST_CHECK int demo_path_run(struct demo_path *path, enum demo_fault fault,
				const struct demo_traffic *traffic, struct demo_result *result,
				struct pv_error *error);

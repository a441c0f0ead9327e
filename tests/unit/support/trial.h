/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A simulated network with cheating nodes, and a judge who knows what really happened to each
 * packet.
 *
 *   src ===== r1 ===== r2 ===== r3 ===== r4 ===== dst
 *
 * The cheats attack the path 'main'. Two more paths give them other entries to splice: 'twin' in
 * the same protocol, and 'other' in another. All keys follow from the seed, so a failure can be
 * repeated.
 */
#pragma once

#include "cheat/cheat.h"
#include "tests/unit/support/sim.h"

#define TRIAL_HOPS 5

/* What can be wrong with a delivered packet. The last three count a skipped router too. */
enum breach {
	ALTERED,   /* the source did not send this payload */
	REPLAYED,  /* it was delivered before */
	SKIPPED,   /* an honest router did not forward it */
	REORDERED, /* the honest routers did not forward it in their order */
	DECOY,	   /* an honest router did not forward it with this payload */
	STALE,	   /* an honest router did not forward it within a packet's lifetime before */
	BREACHES,
};

#define TRIAL_MAX_PACKETS 4096

struct trial {
	struct sim sim;
	struct pv_cheat *cheat;
	bool only_main;	   /* the requests for the other paths are lost, which saves time */
	uint32_t cheating; /* a bit for each hop */

	/* Of the packets that were delivered since the caller last cleared these. */
	uint32_t breaches;  /* a bit for each; in opt-retro, of those that an audit would pass */
	uint32_t unaudited; /* the same without an audit */
	unsigned int delivered;

	/* What each packet of the source has been through, by its number. */
	struct history {
		unsigned int deliveries;
		unsigned int
			reached;  /* it has been through all honest routers up to here in order */
		uint32_t visited; /* a bit for each hop */
		uint32_t shown;	  /* the hops that saw its payload */
		uint64_t visit_ns[TRIAL_HOPS];
	} history[TRIAL_MAX_PACKETS];
	uint32_t sent;
};

/* @option is as for --set, or NULL. If @check_payloads, routers do where the protocol can. */
void trial_start(struct trial *trial, const char *protocol, const char *option, bool check_payloads,
		 uint64_t seed);
void trial_end(struct trial *trial);

/* Makes just the nodes cheat whose bits are in @hops. */
void trial_corrupt(struct trial *trial, uint32_t hops);

/*
 * Moves on to the next epoch, and runs set-up under @plan for @duration_ns. Returns whether 'main'
 * then has a session.
 */
bool trial_next_epoch(struct trial *trial, struct pv_cheat_plan plan, uint64_t duration_ns);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A meter counts one worker's packets for the node's evidence. It has two tallies: the worker fills
 * one while the thread that writes records empties the other, so the worker never waits.
 */
#pragma once

#include "dataplane/worker/links.h"
#include "evidence/generation.h"
#include "evidence/tally.h"

struct pv_meter {
	alignas(PV_CACHE_LINE) const struct pv_generation *generation;
	struct pv_tally *tally;
	/* The worker takes this up with the update of a reload. */
	const struct pv_generation *next_generation;

	/* The other thread sets wanted. The worker then owns these three, until it clears that. */
	bool wanted;
	struct pv_tally *spare;
	uint32_t spare_generation; /* the number of the worker's when it gave up the spare */
};

/* For the worker, between two bursts: exchanges the tallies if the other thread has asked. */
PV_INLINE void pv_meter_serve(struct pv_meter *meter)
{
	if (PV_UNLIKELY(__atomic_load_n(&meter->wanted, __ATOMIC_ACQUIRE))) {
		PV_SWAP(meter->tally, meter->spare);
		meter->spare_generation = meter->generation->number;
		__atomic_store_n(&meter->wanted, false, __ATOMIC_RELEASE);
	}
}

/* Counts the users' packets among @n that have their verdicts, and are about to be dispatched. */
void pv_meter_count(struct pv_meter *meter, const struct pv_links *links,
		    const struct pv_snapshot *snapshot, const struct pv_packet *packets,
		    unsigned int n, uint64_t now_ns);

/* Counts a packet from the LAN that is dropped as @verdict, if that is for want of a path. */
void pv_meter_count_unrouted(struct pv_meter *meter, const struct pv_packet *packet,
			     enum pv_verdict verdict, uint64_t now_ns);

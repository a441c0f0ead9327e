/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The steps that a service adds to a worker's loop. A packet waits at the worker that owns its two
 * inner addresses, so the workers share no table, whichever of them a port gives a frame to.
 */
#pragma once

#include "dataplane/worker/handoff.h"
#include "dataplane/worker/tx.h"

/* Returns whether a handed-off @packet is for pv_divert_own(). */
PV_INLINE bool pv_is_diverted(const struct pv_packet *packet)
{
	return packet->verdict == PV_TO_APPLIANCE || packet->verdict == PV_FROM_APPLIANCE;
}

/*
 * Takes those of the judged @packets that the appliance must see, and gives the verdict of a drop
 * to those that cannot pass it. Returns how many are left. Without @handoff, this worker keeps all.
 */
unsigned int pv_divert_judged(struct pv_tx *tx, struct pv_handoff *handoff,
			      struct pv_packet *packets, unsigned int n);

/* Takes up to a burst of diverted @packets, which all have the same verdict, to their owners. */
void pv_divert(struct pv_tx *tx, struct pv_handoff *handoff, struct pv_packet *packets,
	       unsigned int n);

/* Works like pv_divert(), for packets that this worker owns. */
void pv_divert_own(struct pv_tx *tx, struct pv_packet *packets, unsigned int n);

/* Runs the service's timers, and drops the packets that have waited too long, or all if @flush. */
void pv_divert_poll(struct pv_tx *tx, bool flush);

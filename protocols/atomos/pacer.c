/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides when a worker may do public-key work. pacer.h describes the policy. */
#include "protocols/atomos/pacer.h"

/* Limits a pause, since a turn may seem long only because the node slept or its clock stepped. */
#define MAX_PAUSE_NS (4 * PV_NS_PER_MS)

bool pv_atomos_pacer_claim(struct atomos_pacer *pacer, const struct pv_worker *worker,
			   uint64_t now_ns)
{
	if (worker->turn < pacer->next_turn)
		return false;
	/* Packet code reads no clock, so the length of the work shows only in the next turn. */
	if (worker->turn == pacer->next_turn && pacer->began_ns != 0) {
		pacer->pause_start_ns = now_ns;
		pacer->pause_ns = PV_MIN(now_ns - pacer->began_ns, MAX_PAUSE_NS);
	}
	pacer->began_ns = 0;
	if (worker->busy && now_ns - pacer->pause_start_ns < pacer->pause_ns)
		return false;
	pacer->next_turn = worker->turn + 1;
	pacer->began_ns = now_ns;
	return true;
}

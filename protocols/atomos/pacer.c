/* SPDX-License-Identifier: BSD-3-Clause */
#include "protocols/atomos/pacer.h"

/* A turn may seem long only because the node slept, or its clock stepped. */
#define MAX_PAUSE_NS (4 * PV_NS_PER_MS)

bool pv_atomos_pacer_claim(struct atomos_pacer *pacer, const struct pv_worker *worker,
			   uint64_t now_ns)
{
	if (worker->turn < pacer->next_turn)
		return false;
	if (worker->turn == pacer->next_turn && pacer->began_ns != 0) {
		pacer->paused_ns = now_ns;
		pacer->pause_ns = PV_MIN(now_ns - pacer->began_ns, MAX_PAUSE_NS);
	}
	pacer->began_ns = 0;
	if (worker->busy && now_ns - pacer->paused_ns < pacer->pause_ns)
		return false;
	pacer->next_turn = worker->turn + 1;
	pacer->began_ns = now_ns;
	return true;
}

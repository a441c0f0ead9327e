/* SPDX-License-Identifier: BSD-3-Clause */
#include "protocols/atomos/turns.h"

/* A turn may seem long only because the node slept, or its clock stepped. */
#define MAX_REST_NS (4 * PV_NS_PER_MS)

bool pv_atomos_turns_claim(struct atomos_turns *turns, const struct pv_worker *worker,
			   uint64_t now_ns)
{
	if (worker->turn < turns->next_turn)
		return false;
	if (worker->turn == turns->next_turn && turns->began_ns != 0) {
		turns->resting_ns = now_ns;
		turns->rest_ns = PV_MIN(now_ns - turns->began_ns, MAX_REST_NS);
	}
	turns->began_ns = 0;
	if (worker->busy && now_ns - turns->resting_ns < turns->rest_ns)
		return false;
	turns->next_turn = worker->turn + 1;
	turns->began_ns = now_ns;
	return true;
}

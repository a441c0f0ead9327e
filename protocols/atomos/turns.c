/* SPDX-License-Identifier: BSD-3-Clause */
#include "protocols/atomos/turns.h"

/* A turn may seem long only because the node slept, or its clock stepped. */
#define MAX_REST_NS (4 * PV_NS_PER_MS)

void pv_atomos_turns_hold(struct atomos_turns *turns, struct pv_batch *batch)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		const uint32_t at = turns->head % ATOMOS_MAX_WAITING;

		if (turns->head - turns->tail == ATOMOS_MAX_WAITING) {
			pv_batch_decide(batch, i, PV_DROP_QUEUE_FULL);
			continue;
		}
		turns->waiting[at].packet = *batch->packet[i];
		turns->waiting[at].leg = batch->leg[i];
		turns->head++;
		pv_batch_decide(batch, i, PV_HELD);
	}
}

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

void pv_atomos_turns_next(struct atomos_turns *turns, struct pv_batch *batch)
{
	const uint32_t at = turns->tail++ % ATOMOS_MAX_WAITING;

	pv_batch_add(batch, &turns->waiting[at].packet);
	batch->leg[0] = turns->waiting[at].leg;
	batch->kind = ((const struct pv_header *)batch->packet[0]->data)->kind;
	batch->live = 1;
}

uint64_t pv_atomos_turns_oldest_held(const struct atomos_turns *turns)
{
	uint64_t oldest = UINT64_MAX;

	for (uint32_t at = turns->tail; at != turns->head; at++)
		oldest = PV_MIN(oldest,
				pv_session_retired_in(
					turns->waiting[at % ATOMOS_MAX_WAITING].packet.session));
	return oldest;
}

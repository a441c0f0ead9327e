/* SPDX-License-Identifier: BSD-3-Clause */
/* Retries the packets that were held for missing PoP keys. Each is validated from the start. */
#include "protocols/icing/internal.h"

/*
 * Moves the oldest packets that are due for a retry into @batch. It stops at the first one that
 * differs in protocol, kind, flags or this node's role, which a batch cannot mix.
 */
static void take_retries(struct icing_state *state, struct pv_batch *batch)
{
	for (; batch->n < PV_BURST && state->to_retry > 0; state->to_retry--) {
		const void *next = PV_HELD_AT(&state->held, 0)->packet.data;
		const void *first = batch->n > 0 ? batch->packet[0]->data : next;

		if (memcmp(next, first, PV_HEADER_CLASS_LEN) != 0 ||
		    pv_header_is_for_router(next) != pv_header_is_for_router(first))
			return;
		pv_held_pop(&state->held, batch);
	}
}

void pv_icing_retry(struct pv_worker *worker, struct pv_batch *batch, bool flush)
{
	struct icing_state *state = batch->state;
	const uint64_t held = batch->counters[ICING_PACKETS_HELD];
	const bool synchronous = state->synchronous;

	if (pv_icing_pop_keys_collect(&state->pop_keys, batch->counters) || flush)
		state->to_retry = state->held.len;
	take_retries(state, batch);
	if (batch->n == 0)
		return;
	for (size_t i = 0; i < batch->n; i++)
		batch->packet[i]->verdict = PV_FORWARD;
	pv_worker_begin_batch(worker, batch, (const struct pv_header *)batch->packet[0]->data);
	state->synchronous |= flush;
	pv_icing_validate(worker, batch);
	state->synchronous = synchronous;
	batch->counters[ICING_PACKETS_HELD] = held; /* a packet that waits again counts once */
}

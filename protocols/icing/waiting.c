/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets that wait for PoP keys. When keys have come, each is validated from the start. */
#include "protocols/icing/internal.h"

enum pv_verdict pv_icing_hold(struct pv_batch *batch, size_t i)
{
	struct pv_packet packet = *batch->packet[i];
	enum pv_verdict verdict;

	packet.session = NULL; /* it may be gone by the time of the next try */
	verdict = pv_held_push(&((struct icing_state *)batch->state)->held, &packet, NULL);
	batch->counters[ICING_PACKETS_HELD] += verdict == PV_HELD;
	return verdict;
}

/* Takes the oldest packets that are due, as far as they make one batch. */
static void take(struct icing_state *state, struct pv_batch *batch)
{
	for (; batch->n < PV_BURST && state->to_retry > 0; state->to_retry--) {
		if (batch->n > 0 && memcmp(PV_HELD_AT(&state->held, 0)->packet.data,
					   batch->packet[0]->data, PV_HEADER_CLASS_LEN) != 0)
			return;
		pv_held_pop(&state->held, batch);
	}
}

void pv_icing_retry(struct pv_worker *worker, struct pv_batch *batch, bool flush)
{
	struct icing_state *state = batch->state;
	const uint64_t held = batch->counters[ICING_PACKETS_HELD];
	const bool on_the_spot = state->on_the_spot;

	if (pv_icing_pop_keys_collect(&state->pop_keys, batch->counters) || flush)
		state->to_retry = state->held.len;
	take(state, batch);
	if (batch->n == 0)
		return;
	for (size_t i = 0; i < batch->n; i++)
		batch->packet[i]->verdict = PV_FORWARD;
	pv_worker_ready_batch(worker, batch, (const struct pv_header *)batch->packet[0]->data);
	state->on_the_spot |= flush;
	pv_icing_validate(worker, batch);
	state->on_the_spot = on_the_spot;
	batch->counters[ICING_PACKETS_HELD] = held; /* a packet that waits again counts once */
}

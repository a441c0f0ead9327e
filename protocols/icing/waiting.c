/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets that wait for PoP keys. When keys have come, each is validated from the start. */
#include "protocols/icing/internal.h"

enum pv_verdict pv_icing_hold(struct pv_batch *batch, size_t i)
{
	struct icing_waiting *waiting = &((struct icing_state *)batch->state)->waiting;
	struct pv_packet *packet;

	if (waiting->head - waiting->tail == ICING_MAX_WAITING)
		return PV_DROP_QUEUE_FULL;
	packet = &waiting->packets[waiting->head++ % ICING_MAX_WAITING];
	*packet = *batch->packet[i];
	packet->session = NULL; /* it may be gone by the time of the next try */
	batch->counters[ICING_PACKETS_HELD]++;
	return PV_HELD;
}

/* Takes the oldest packets that are due, as far as they make one batch. */
static void take(struct icing_waiting *waiting, struct pv_batch *batch)
{
	for (; batch->n < PV_BURST && waiting->to_retry > 0; waiting->to_retry--, waiting->tail++) {
		const struct pv_packet *packet =
			&waiting->packets[waiting->tail % ICING_MAX_WAITING];

		if (batch->n > 0 &&
		    memcmp(packet->data, batch->packet[0]->data, PV_HEADER_CLASS_LEN) != 0)
			return;
		pv_batch_add(batch, packet);
	}
}

void pv_icing_retry(struct pv_worker *worker, struct pv_batch *batch, bool flush)
{
	struct icing_state *state = batch->state;
	struct icing_waiting *waiting = &state->waiting;
	const uint64_t held = batch->counters[ICING_PACKETS_HELD];
	const bool on_the_spot = state->on_the_spot;

	if (pv_icing_pop_keys_collect(&state->pop_keys, batch->counters) || flush)
		waiting->to_retry = waiting->head - waiting->tail;
	take(waiting, batch);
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

/* SPDX-License-Identifier: BSD-3-Clause */
/* The packet operations of both Atomos protocols. The scheme makes and checks the proof itself. */
#include "protocols/atomos/internal.h"

/* A probe waits for at most this much data: enough that its round trip shows a full queue. */
#define DATA_BEFORE_PROBE 32U

/* Returns the fixed start of packet @i's header. It does not check the packet's length. */
static struct atomos_front *front_of(const struct pv_batch *batch, size_t i)
{
	return (struct atomos_front *)batch->packet[i]->data;
}

static uint32_t data_waiting(const struct atomos_state *state)
{
	return state->held[ATOMOS_RECEIVED].len + state->held[ATOMOS_ORIGINATED].len;
}

/*
 * Queues the live packets for pv_atomos_poll(), in @queue unless they are probes. It drops those
 * that find their queue full.
 */
static void hold(struct atomos_state *state, struct pv_batch *batch, enum atomos_queue queue)
{
	struct pv_held_queue *held =
		&state->held[batch->kind == PV_KIND_PROBE ? ATOMOS_PROBES : queue];

	if (state->held[ATOMOS_PROBES].len == 0)
		state->data_first = PV_MIN(data_waiting(state), DATA_BEFORE_PROBE);
	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_decide(batch, i, pv_held_push(held, batch->packet[i], batch->leg[i]));
}

/* Returns the queue whose turn it is. Probes take turns with data, and so do the queues of data. */
static struct pv_held_queue *next_queue(struct atomos_state *state)
{
	const enum atomos_queue other = ATOMOS_RECEIVED + ATOMOS_ORIGINATED - state->last_data;

	if (data_waiting(state) == 0 ||
	    (state->held[ATOMOS_PROBES].len != 0 && state->data_first == 0)) {
		state->data_first = 1;
		return &state->held[ATOMOS_PROBES];
	}
	state->data_first -= state->data_first != 0;
	if (state->held[other].len != 0)
		state->last_data = other;
	return &state->held[state->last_data];
}

/*
 * Fills in the stamp, payload hash and SessionID of the live packets, and the sender's proof. Each
 * packet gets its verdict and is no longer live.
 */
static void start_proofs(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct atomos_state *state = batch->state;
	struct pv_digest digests[PV_BURST];

	pv_stamper_sync(&worker->stamper, &worker->snapshot->settings.timing, batch->now_ns);
	pv_hash_payloads(worker->snapshot, batch, batch->live, digests);
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct atomos_leg *leg = batch->leg[i];
		struct atomos_front *front = front_of(batch, i);

		pv_put64(&front->stamp, pv_stamper_next(&worker->stamper));
		memcpy(front->data_hash, &digests[i], sizeof(front->data_hash));
		memcpy(front->session_id, &leg->session_id, sizeof(front->session_id));
		if (front->common.flags & PV_FLAG_FULL_BINDING)
			memcpy(front->data_hash_tail, digests[i].bytes + sizeof(front->data_hash),
			       sizeof(front->data_hash_tail));
		memset(batch->packet[i]->data + atomos_front_len(front->common.flags), 0,
		       state->scheme->proof_len(leg->size));
		pv_batch_decide(batch, i,
				state->scheme->extend(state->scheme_state, leg,
						      batch->packet[i]->data, batch->counters));
	}
}

void pv_atomos_originate(struct pv_worker *worker, struct pv_batch *batch)
{
	struct atomos_state *state = batch->state;

	for (size_t i = 0; i < batch->n; i++)
		pv_batch_push_header(batch, i);
	if (state->synchronous)
		start_proofs(worker, batch);
	else
		hold(state, batch, ATOMOS_ORIGINATED);
}

/*
 * Runs every cheap check on packet @i, so that a packet that fails one takes no queue space. It
 * also sets the packet's session and leg, and trims the packet to its stated length. Returns
 * PV_FORWARD or a drop reason.
 */
static enum pv_verdict precheck(const struct pv_snapshot *snapshot, struct pv_batch *batch,
				struct pv_window window, size_t i)
{
	const struct atomos_state *state = batch->state;
	const struct atomos_front *front = front_of(batch, i);
	struct pv_packet *packet = batch->packet[i];
	const struct atomos_leg *leg;
	enum pv_verdict verdict;

	if (packet->len < atomos_front_len(batch->flags))
		return PV_DROP_TRUNCATED;
	verdict = pv_batch_check_time(batch, window, i, &front->stamp);
	if (verdict != PV_FORWARD)
		return verdict;
	if (!pv_session_table_find(&snapshot->inbound, (const void *)front->session_id, batch, i))
		return PV_DROP_UNKNOWN_SESSION;
	leg = batch->leg[i];
	if (batch->flags != packet->session->flags)
		return PV_DROP_BAD_PATH;
	if (!pv_packet_fit(packet, packet->session->header_len))
		return PV_DROP_TRUNCATED;
	verdict = pv_hop_position_check(&leg->at, packet);
	if (verdict != PV_FORWARD)
		return verdict;
	return state->scheme->precheck(leg, packet->data + atomos_front_len(batch->flags));
}

/* Returns a packet's identity for the replay filter: a hash of all that its proof vouches for. */
static uint64_t identity_of(const uint8_t *header)
{
	uint8_t message[sizeof(struct atomos_front)];
	struct pv_digest digest;

	crypto_hash_sha256(digest.bytes, message, atomos_message(message, header));
	return pv_load(&digest, 8);
}

/*
 * Verifies the proofs of the live packets, and then the payloads that this node checks. It drops
 * those that fail or have grown too old, and sets the stamps and identities for the replay filter.
 */
static void verify(const struct pv_snapshot *snapshot, struct pv_batch *batch,
		   struct pv_window window)
{
	const struct atomos_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live) {
		const uint8_t *header = batch->packet[i]->data;
		enum pv_verdict verdict;

		/* Check the stamp again, since the packet may have grown old in the queue. */
		batch->stamp[i] = pv_get64(&front_of(batch, i)->stamp);
		batch->identity[i] = identity_of(header);
		verdict = pv_window_check(window, batch->stamp[i]);
		if (verdict == PV_FORWARD)
			verdict = state->scheme->verify(state->scheme_state, batch->leg[i], header);
		pv_batch_require(batch, i, verdict);
	}
	pv_payload_check_run(state->payload_check, snapshot, batch,
			     batch->at_end ? batch->live
					   : pv_payload_check_choose(state->payload_check, batch),
			     offsetof(struct atomos_front, data_hash),
			     offsetof(struct atomos_front, data_hash_tail));
}

void pv_atomos_validate(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_window window =
		pv_window_at(&worker->snapshot->settings.timing, batch->now_ns);
	struct atomos_state *state = batch->state;

	for (size_t i = 0; i < batch->n; i++)
		pv_batch_require(batch, i, precheck(worker->snapshot, batch, window, i));
	if (state->synchronous)
		verify(worker->snapshot, batch, window);
	else
		hold(state, batch, ATOMOS_RECEIVED);
}

void pv_atomos_update(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct atomos_state *state = batch->state;

	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct atomos_leg *leg = batch->leg[i];
		struct pv_packet *packet = batch->packet[i];

		packet->verdict = state->scheme->extend(state->scheme_state, leg, packet->data,
							batch->counters);
		if (packet->verdict == PV_FORWARD) {
			packet->interface = leg->at.egress;
			front_of(batch, i)->common.hop++;
		}
	}
}

/*
 * Lets the scheme do a little work in advance, if it has any and the worker is idle. While any such
 * work is left, it asks for the next poll at once.
 */
static void precompute(struct pv_worker *worker, struct atomos_state *state, uint64_t now_ns)
{
	const struct atomos_scheme *scheme = state->scheme;

	if (scheme->precompute == NULL || !scheme->precompute(state->scheme_state, false))
		return;
	if (!worker->busy && pv_atomos_pacer_claim(&state->pacer, worker, now_ns))
		scheme->precompute(state->scheme_state, true);
	pv_worker_wake_by(worker, now_ns);
}

void pv_atomos_poll(struct pv_worker *worker, struct pv_batch *batch, bool flush)
{
	struct atomos_state *state = batch->state;
	const struct atomos_leg *leg;

	if (data_waiting(state) + state->held[ATOMOS_PROBES].len == 0) {
		if (!flush)
			precompute(worker, state, batch->now_ns);
		return;
	}
	pv_worker_wake_by(worker, batch->now_ns);
	if (!flush && !pv_atomos_pacer_claim(&state->pacer, worker, batch->now_ns))
		return;
	pv_held_pop(next_queue(state), batch);
	batch->kind = front_of(batch, 0)->common.kind;
	batch->live = 1;
	leg = batch->leg[0];
	batch->at_end = pv_hop_position_is_end(&leg->at);
	if (leg->at.hop == 0)
		start_proofs(worker, batch);
	else
		verify(worker->snapshot, batch,
		       pv_window_at(&worker->snapshot->settings.timing, batch->now_ns));
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* The packet operations of both Atomos protocols. The scheme makes and checks the proof itself. */
#include "protocols/atomos/internal.h"

/* A probe waits for at most this much data: enough that its round trip shows a full queue. */
#define DATA_BEFORE_PROBE 32U

/* The most queued packets in one joint check, which then holds up a worker as three packets do. */
#define JOINT_IN_QUEUE 8U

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
static enum atomos_queue next_queue(struct atomos_state *state)
{
	const enum atomos_queue other = ATOMOS_RECEIVED + ATOMOS_ORIGINATED - state->last_data;

	if (data_waiting(state) == 0 ||
	    (state->held[ATOMOS_PROBES].len != 0 && state->data_first == 0)) {
		state->data_first = 1;
		return ATOMOS_PROBES;
	}
	state->data_first -= state->data_first != 0;
	if (state->held[other].len != 0)
		state->last_data = other;
	return state->last_data;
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
 * Checks the first of @n @claims together with those after it, as far as they have its size and the
 * savings allow. The outcome may be for no claims at all.
 */
static struct atomos_joint check_jointly(struct pv_worker *worker, struct atomos_state *state,
					 const struct atomos_claim *claims, unsigned int n)
{
	struct atomos_joint joint = { 0, false };

	if (state->scheme->verify_jointly == NULL)
		return joint;
	while (joint.left < n && claims[joint.left].leg->size == claims[0].leg->size)
		joint.left++;
	joint.left = atomos_savings_allow(&state->savings, joint.left);
	if (joint.left == 0)
		return joint;
	joint.passed = state->scheme->verify_jointly(state->scheme_state, claims, joint.left,
						     &worker->rng);
	atomos_savings_book_joint(&state->savings, joint.left, joint.passed);
	return joint;
}

/* Takes the next packet off @joint. Returns whether the joint check has passed its proof. */
static bool take_outcome(struct atomos_joint *joint)
{
	if (joint->left == 0)
		return false;
	joint->left--;
	return joint->passed;
}

/*
 * Verifies the proofs of the live packets that are not in @proved, and then the payloads that this
 * node checks. It drops those that fail, and sets the identities for the replay filter.
 */
static void verify(const struct pv_snapshot *snapshot, struct pv_batch *batch, uint32_t proved)
{
	struct atomos_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live & ~proved) {
		const enum pv_verdict verdict = state->scheme->verify(
			state->scheme_state, batch->leg[i], batch->packet[i]->data);

		if (verdict == PV_FORWARD)
			atomos_savings_book_single(&state->savings);
		pv_batch_require(batch, i, verdict);
	}
	PV_FOR_EACH_BIT(i, batch->live)
		batch->identity[i] = identity_of(batch->packet[i]->data);
	pv_payload_check_run(state->payload_check, snapshot, batch,
			     batch->at_end ? batch->live
					   : pv_payload_check_choose(state->payload_check, batch),
			     offsetof(struct atomos_front, data_hash),
			     offsetof(struct atomos_front, data_hash_tail));
}

/* Returns the mask of the live packets whose proofs pass joint checks. */
static uint32_t prove_batch(struct pv_worker *worker, const struct pv_batch *batch)
{
	struct atomos_joint joint = { 0, false };
	struct atomos_claim claims[PV_BURST];
	unsigned int n = 0, done = 0;
	uint32_t proved = 0;

	PV_FOR_EACH_BIT(i, batch->live)
		claims[n++] = (struct atomos_claim){ batch->leg[i], batch->packet[i]->data };
	PV_FOR_EACH_BIT(i, batch->live) {
		if (joint.left == 0)
			joint = check_jointly(worker, batch->state, claims + done, n - done);
		proved |= (uint32_t)take_outcome(&joint) << i;
		done++;
	}
	return proved;
}

/*
 * Checks the packet in @batch, which has just left the queue ATOMOS_RECEIVED, together with the
 * next ones in that queue. It leaves the outcome in state->joint.
 */
static void prove_ahead(struct pv_worker *worker, const struct pv_batch *batch)
{
	struct atomos_state *state = batch->state;
	const struct pv_held_queue *queue = &state->held[ATOMOS_RECEIVED];
	struct atomos_claim claims[JOINT_IN_QUEUE] = { { batch->leg[0], batch->packet[0]->data } };
	const unsigned int n = PV_MIN(1 + queue->len, JOINT_IN_QUEUE);

	for (unsigned int i = 1; i < n; i++) {
		const struct pv_held *held = PV_HELD_AT(queue, i - 1);

		claims[i] = (struct atomos_claim){ held->leg, held->packet.data };
	}
	state->joint = check_jointly(worker, state, claims, n);
}

/* Verifies the one packet in @batch, which has just left @queue. */
static void verify_queued(struct pv_worker *worker, struct pv_batch *batch, enum atomos_queue queue)
{
	const struct pv_window window =
		pv_window_at(&worker->snapshot->settings.timing, batch->now_ns);
	struct atomos_state *state = batch->state;
	bool proved = false;

	/* Check the stamp again, since the packet may have grown old in the queue. */
	batch->stamp[0] = pv_get64(&front_of(batch, 0)->stamp);
	pv_batch_require(batch, 0, pv_window_check(window, batch->stamp[0]));
	if (queue == ATOMOS_RECEIVED) {
		if (state->joint.left == 0 && batch->live != 0)
			prove_ahead(worker, batch);
		proved = take_outcome(&state->joint);
	}
	verify(worker->snapshot, batch, proved);
}

void pv_atomos_validate(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_window window =
		pv_window_at(&worker->snapshot->settings.timing, batch->now_ns);
	struct atomos_state *state = batch->state;

	for (size_t i = 0; i < batch->n; i++)
		pv_batch_require(batch, i, precheck(worker->snapshot, batch, window, i));
	if (state->synchronous)
		verify(worker->snapshot, batch, prove_batch(worker, batch));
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
	enum atomos_queue queue;

	if (data_waiting(state) + state->held[ATOMOS_PROBES].len == 0) {
		if (!flush)
			precompute(worker, state, batch->now_ns);
		return;
	}
	pv_worker_wake_by(worker, batch->now_ns);
	if (!flush && !pv_atomos_pacer_claim(&state->pacer, worker, batch->now_ns))
		return;
	queue = next_queue(state);
	pv_held_pop(&state->held[queue], batch);
	batch->kind = front_of(batch, 0)->common.kind;
	batch->live = 1;
	leg = batch->leg[0];
	batch->at_end = pv_hop_position_is_end(&leg->at);
	if (leg->at.hop == 0)
		start_proofs(worker, batch);
	else
		verify_queued(worker, batch, queue);
}

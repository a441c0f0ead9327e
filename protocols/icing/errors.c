/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Makes ICING's error packets (§3.4) at the node that drops a packet, and checks them at the
 * sender. The routers between those two handle errors in verify.c.
 */
#include "protocols/icing/internal.h"

/* The drop reason that each cause on the wire stands for. */
static const enum pv_verdict causes[ICING_CAUSES] = {
	[ICING_CAUSE_EXPIRED] = PV_DROP_HOP_EXPIRED,
	[ICING_CAUSE_BAD_PROOF] = PV_DROP_BAD_PROOF,
	[ICING_CAUSE_NO_LINK] = PV_DROP_UNKNOWN_LINK,
	[ICING_CAUSE_TOO_BIG] = PV_DROP_TOO_BIG,
	[ICING_CAUSE_NO_SESSION] = PV_DROP_UNKNOWN_SESSION,
};

uint16_t pv_icing_interface_to(const struct icing_state *state, const struct icing_id *id)
{
	const struct icing_peer *peer = pv_icing_find_peer(&state->pop_keys, id);

	return peer != NULL ? peer->peer.interface : 0;
}

/* Returns whether there is room for one more error and the rate limit allows it, and charges it. */
static bool may_send(struct icing_errors *errors, uint64_t now_ns)
{
	return errors->count < PV_BURST && pv_rate_limit_take(&errors->limit, errors->rate, now_ns);
}

/* Builds the error about packet @i, except for this node's PoPs, which sign_error() adds. */
static void write_error(struct icing_error *error, const struct pv_batch *batch, size_t i)
{
	const struct icing_state *state = batch->state;
	const struct pv_packet *failed = batch->packet[i];
	struct pv_header *header = (struct pv_header *)error->bytes;
	const size_t hops = ((const struct pv_header *)failed->data)->hops;
	struct icing_report *report;

	memcpy(error->bytes, failed->data, icing_path_offset(false, hops));
	header->kind = PV_KIND_ERROR;
	pv_put16(&header->payload_len, sizeof(*report));
	memset(icing_proofs_of(error->bytes, 0), 0, ICING_PROOFS_LEN);
	memcpy(icing_path_of(error->bytes), icing_path_of(failed->data), icing_path_len(hops));
	report = icing_report_of(error->bytes);
	*report = (struct icing_report){ .index = header->hop-- };
	while (report->cause + 1 < ICING_CAUSES && causes[report->cause] != failed->verdict)
		report->cause++;
	memcpy(report->hash, &state->hash[i], sizeof(report->hash));

	error->len = (uint16_t)(icing_header_len(true, hops) + sizeof(*report));
	error->interface =
		pv_icing_interface_to(state, &icing_path_of(error->bytes)[header->hop].id);
	error->flow = failed->flow;
}

/*
 * XORs this node's PoP into the proofs of every node before it. @keys[j] is the PoP key that this
 * node shares with node j.
 */
static void sign_error(struct pv_worker *worker, struct icing_error *error,
		       const struct pv_digest *path_hash, const struct pv_block *keys)
{
	const size_t index = icing_report_of(error->bytes)->index;
	struct icing_suffix suffix;
	const struct pv_sha_message message =
		icing_message(&suffix, error->bytes, error->len, path_hash);
	struct icing_input input;
	struct pv_digest hash;

	worker->snapshot->sha->hash(&message, &hash, 1);
	icing_input_set(&input, hash.bytes);
	input.block[0].bytes[0] = (uint8_t)index;
	for (size_t j = 0; j < index; j++) {
		struct pv_block pop = pv_aes_mac_one(worker->aes, &keys[j], &input, sizeof(input));

		icing_proofs_xor(icing_proofs_of(error->bytes, j), &pop);
	}
}

void pv_icing_make_errors(struct pv_worker *worker, const struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	struct icing_errors *errors = &state->errors;

	PV_FOR_EACH_BIT(i, errors->enabled ? state->to_report : 0) {
		struct icing_error *error = &errors->made[errors->count];

		if (!may_send(errors, batch->now_ns)) {
			batch->counters[ICING_ERRORS_SUPPRESSED]++;
			continue;
		}
		write_error(error, batch, i);
		sign_error(worker, error, &state->path_hash[i],
			   state->lanes.key + state->first_lane[i]);
		errors->count++;
	}
	state->to_report = 0;
}

void pv_icing_emit_errors(struct pv_batch *batch)
{
	struct icing_errors *errors = &((struct icing_state *)batch->state)->errors;

	while (batch->n < errors->count) {
		struct icing_error *error = &errors->made[batch->n];
		const struct pv_packet packet = {
			.data = error->bytes,
			.len = error->len,
			.interface = error->interface,
			.flow = error->flow,
			.verdict = PV_FORWARD,
		};

		pv_batch_add(batch, &packet);
	}
	errors->count = 0;
}

void pv_icing_check_errors_at_sender(struct pv_worker *worker, struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	const struct pv_block *out = state->lanes.out;
	size_t count = 0;

	PV_FOR_EACH_BIT(i, batch->live) {
		if (!pv_icing_find_leg(worker->snapshot, batch, i, true)) {
			pv_batch_decide(batch, i, PV_DROP_UNKNOWN_SESSION);
			continue;
		}
		for (size_t j = 1; j <= icing_report_of(batch->packet[i]->data)->index; j++)
			icing_lane_add(
				&state->lanes, &count,
				&((const struct icing_leg *)batch->leg[i])->hop[j - 1].pop_key, j,
				&state->own[i]);
	}
	icing_lanes_run(worker->aes, &state->lanes, count);
	PV_FOR_EACH_BIT(i, batch->live) {
		uint8_t *packet = batch->packet[i]->data;
		pv_vector expected = { 0, 0 };

		for (size_t j = 1; j <= icing_report_of(packet)->index; j++)
			expected ^= pv_vector_load(out++);
		pv_block_set(&state->expected[i], expected);
		if (icing_proofs_differ(icing_proofs_of(packet, 0), &state->expected[i]))
			pv_batch_decide(batch, i, PV_DROP_BAD_PROOF);
	}
}

void pv_icing_feedback(struct pv_worker *worker, struct pv_batch *batch)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct icing_report *report = icing_report_of(batch->packet[i]->data);
		struct pv_session_counters *counters =
			&worker->counters[batch->packet[i]->session->index];

		if (report->cause == 0 || report->cause >= ICING_CAUSES) {
			batch->packet[i]->verdict = PV_DROP_BAD_FEEDBACK;
			continue;
		}
		counters->errors++;
		counters->last_error = causes[report->cause];
		counters->by_hop[report->index - 1]++;
		batch->packet[i]->verdict = PV_CONSUMED;
	}
}

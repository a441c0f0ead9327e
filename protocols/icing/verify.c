/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks and forwards ICING packets at every node after the sender: Figure 7, and §3.4 for errors.
 * Line numbers are the figure's.
 *
 * The PoPs of a batch are computed side by side, one in each lane. At node i, a data packet has a
 * lane for every node j of its path, under the key k_{i,j}. The lanes before i give the PoPs to
 * check, and the others give the PoPs to add.
 *
 * An error from node e has such lanes for nodes 0 to e, over its own hash and with the roles
 * reversed. It then has i + 1 more lanes over the original packet's hash, for the PoPs that this
 * node checked and added when it forwarded the original.
 */
#include "protocols/icing/internal.h"

/* Returns the common header of packet @i. */
static const struct pv_header *header_of(const struct pv_batch *batch, size_t i)
{
	return (const struct pv_header *)batch->packet[i]->data;
}

/* Returns the egress interface, which is the low 16 bits of this node's tag. */
static uint16_t egress_of(const struct pv_packet *packet)
{
	const size_t hop = ((const struct pv_header *)packet->data)->hop;

	return (uint16_t)pv_get32(&icing_path_of(packet->data)[hop].tag);
}

/* Prefetches the remaining verifiers and the path. A prefetch past a packet's end is harmless. */
static void prefetch_own_fields(uint8_t *packet)
{
	const struct pv_header *header = (const struct pv_header *)packet;
	const size_t from = icing_path_offset(false, header->hop);

	pv_prefetch(packet + from, icing_header_len(false, header->hops) - from);
}

/*
 * Runs the checks that need no key: lengths, stamp, this node's ID, and an error's report. It also
 * trims packet @i to its stated length, and sets its stamp in @batch. Returns PV_FORWARD or a drop
 * reason.
 */
static enum pv_verdict check_header(struct pv_batch *batch, struct pv_window window,
				    bool has_service, size_t i)
{
	const struct icing_state *state = batch->state;
	const struct pv_header *header = header_of(batch, i);
	const bool error = batch->kind == PV_KIND_ERROR;
	struct pv_packet *packet = batch->packet[i];
	enum pv_verdict verdict;

	if (!pv_packet_fit(packet, icing_header_len(error, header->hops)))
		return PV_DROP_TRUNCATED;
	verdict =
		pv_batch_check_time(batch, window, i, &((const struct icing_front *)header)->stamp);
	if (verdict != PV_FORWARD)
		return verdict;
	if (memcmp(&icing_path_of(packet->data)[header->hop].id, &state->pop_keys.own_id,
		   ICING_ID_LEN) != 0)
		return PV_DROP_BAD_PATH;
	/*
	 * Never send a packet back by the link that it came on. Consent does not rule that out: a
	 * delegate can mint any tag, and a packet can be put on another link than its path's.
	 */
	if (!error && header->hop < header->hops && egress_of(packet) == packet->interface)
		return PV_DROP_REFUSED;
	/* An appliance trusts each link differently, so there the path must name the right one. */
	if (!error && has_service &&
	    pv_icing_interface_to(state, &icing_path_of(packet->data)[header->hop - 1].id) !=
		    packet->interface)
		return PV_DROP_WRONG_INGRESS;
	if (!error)
		return PV_FORWARD;
	if (pv_get16(&header->payload_len) != sizeof(struct icing_report))
		return PV_DROP_BAD_FEEDBACK;
	if (icing_report_of(packet->data)->index <= header->hop ||
	    icing_report_of(packet->data)->index > header->hops)
		return PV_DROP_BAD_HOP;
	return header->hop == 0 || state->errors.enabled ? PV_FORWARD : PV_DROP_REFUSED;
}

/* Sets the path_hash of each live packet, from the path cache where possible. */
static void hash_paths(const struct pv_snapshot *snapshot, const struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	struct pv_sha_message messages[PV_BURST];
	uint32_t unknown = 0;

	pv_icing_paths_find(&state->paths, batch, state->known);
	PV_FOR_EACH_BIT(i, batch->live) {
		if (state->known[i] != NULL) {
			state->path_hash[i] = state->known[i]->hash;
			continue;
		}
		unknown |= UINT32_C(1) << i;
		messages[i] = (struct pv_sha_message){
			.body = { (const uint8_t *)icing_path_of(batch->packet[i]->data),
				  icing_path_len(header_of(batch, i)->hops) }
		};
	}
	snapshot->sha->hash(messages, state->path_hash, unknown);
}

/* Caches the new paths of live packets. Errors are left out, as they lack some PoP keys. */
static void cache_paths(struct pv_batch *batch)
{
	struct icing_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->kind != PV_KIND_ERROR ? batch->live : 0) {
		if (state->known[i] == NULL)
			batch->counters[ICING_PATHS_EVICTED] += pv_icing_paths_put(
				&state->paths, batch->packet[i]->data, &state->path_hash[i],
				state->lanes.key + state->first_lane[i]);
	}
}

/*
 * Drops the packets with a wrong hardener, and leaves A_i in the expected column: lines 12 to 16.
 * The two values have the same key, and their inputs differ only in the index.
 */
static void check_hardeners(struct pv_worker *worker, struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	struct icing_lanes *lanes = &state->lanes;
	const struct pv_block *for_path[] = { lanes->key, lanes->second, lanes->stamp };
	const struct pv_block *for_hardener[] = { lanes->first, lanes->second, lanes->stamp };

	PV_FOR_EACH_BIT(i, batch->live) {
		pv_vector first = pv_vector_load(&state->original[i].block[0]);

		pv_block_set(&lanes->key[i], first | pv_vector_of(ICING_INDEX_PATH, 0));
		pv_block_set(&lanes->first[i], first | pv_vector_of(ICING_INDEX_HARDENER, 0));
		lanes->second[i] = state->original[i].block[1];
		pv_block_set(&lanes->stamp[i], icing_stamp_block(batch->packet[i]->data));
	}
	pv_aes_expand(worker->aes, state->consent, &state->keys, batch->n);
	pv_aes_mac_with(worker->aes, &state->keys, for_path, 3, state->expected, batch->n);
	pv_aes_mac_with(worker->aes, &state->keys, for_hardener, 3, lanes->out, batch->n);
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct icing_verifier *own =
			icing_verifier_of(batch->packet[i]->data, header_of(batch, i)->hop);

		if (pv_load(own->hardener, 4) != pv_load(lanes->out[i].bytes + ICING_PROOFS_LEN, 4))
			pv_batch_decide(batch, i, PV_DROP_BAD_HARDENER);
	}
}

/* Queues packet @i until its PoP keys are made. Returns PV_HELD or PV_DROP_QUEUE_FULL. */
static enum pv_verdict hold(struct pv_batch *batch, size_t i)
{
	struct pv_packet packet = *batch->packet[i];
	enum pv_verdict verdict;

	packet.session = NULL; /* it may be gone by the time of the next try */
	verdict = pv_held_push(&((struct icing_state *)batch->state)->held, &packet, NULL);
	batch->counters[ICING_PACKETS_HELD] += verdict == PV_HELD;
	return verdict;
}

/*
 * Puts the PoP keys shared with nodes 0 to @last into the lanes from @first on. Returns PV_FORWARD
 * if it has them all, PV_HELD if packet @i now waits for some, or a drop reason.
 */
static enum pv_verdict find_pop_keys(struct pv_batch *batch, size_t i, size_t first, size_t last)
{
	const struct icing_node *path = icing_path_of(batch->packet[i]->data);
	struct icing_state *state = batch->state;
	bool waits = false;

	if (state->known[i] != NULL) {
		/* GCC would make a slow "rep movs" of a memcpy() that it knows to be short. */
		memmove(&state->lanes.key[first], state->known[i]->pop_keys,
			(last + 1) * sizeof(struct pv_block));
		return PV_FORWARD;
	}
	for (size_t j = 0; j <= last; j++) {
		struct pv_block *key = &state->lanes.key[first + j];
		enum pv_verdict verdict;

		if (pv_set_cache_get(&state->pop_keys.cache, (const void *)&path[j].id, key))
			continue;
		verdict = pv_icing_pop_key_miss(&state->pop_keys, &path[j].id, state->synchronous,
						key, batch->counters);
		if (verdict >= PV_DROP_FIRST)
			return verdict;
		waits |= verdict == PV_HELD;
	}
	return waits ? hold(batch, i) : PV_FORWARD;
}

/*
 * Computes the PoPs to check and to add, for all live packets: lines 20, 21, 28 and 29. The results
 * go to state->lanes.out, from each packet's first_lane on. A packet whose PoP keys are missing is
 * held or dropped.
 */
static void compute_pops(struct pv_worker *worker, struct pv_batch *batch)
{
	const bool error = batch->kind == PV_KIND_ERROR;
	struct icing_state *state = batch->state;
	struct icing_lanes *lanes = &state->lanes;
	size_t count = 0;

	PV_FOR_EACH_BIT(i, batch->live) {
		const size_t hop = header_of(batch, i)->hop, first = count;
		const size_t last = error ? icing_report_of(batch->packet[i]->data)->index
					  : header_of(batch, i)->hops;
		const struct icing_input input = state->own[i];
		enum pv_verdict verdict = find_pop_keys(batch, i, first, last);

		if (verdict != PV_FORWARD) {
			pv_batch_decide(batch, i, verdict);
			continue;
		}
		state->first_lane[i] = first;
		/* A PoP has the index of its maker: the node that the packet reaches first. */
		for (size_t j = 0; j <= last; j++)
			icing_lane_add(lanes, &count, NULL, error ? PV_MAX(j, hop) : PV_MIN(j, hop),
				       &input);
		for (size_t j = 0; error && j <= hop; j++)
			icing_lane_add(lanes, &count, &lanes->key[first + j], j,
				       &state->original[i]);
	}
	icing_lanes_run(worker->aes, lanes, count);
}

/*
 * Returns whether this node's proofs differ from A_i XOR the expected PoPs: lines 18 to 24. It
 * overwrites A_i in the expected column with that XOR, so call it once for a packet.
 */
static bool proofs_are_wrong(const struct pv_batch *batch, size_t i)
{
	struct icing_state *state = batch->state;
	uint8_t *packet = batch->packet[i]->data;
	const struct pv_block *pops = state->lanes.out + state->first_lane[i];
	const size_t hop = header_of(batch, i)->hop;
	pv_vector expected = pv_vector_load(&state->expected[i]);
	size_t from = 0, end = hop;

	/*
	 * An error must also carry the original's PoPs. They include PoP_{i,i}, which is there only
	 * if this node really forwarded the original.
	 */
	if (batch->kind == PV_KIND_ERROR) {
		from = hop + 1;
		end = icing_report_of(packet)->index + 1 + hop + 1;
	}
	for (size_t lane = from; lane < end; lane++)
		expected ^= pv_vector_load(&pops[lane]);
	pv_block_set(&state->expected[i], expected);
	return icing_proofs_differ(icing_proofs_of(packet, hop), &state->expected[i]);
}

/*
 * Runs the checks that follow the hardener: expiry, proofs, and then the egress link or the
 * session. If a data packet fails one of these, its sender gets an error. Returns PV_FORWARD or a
 * drop reason. @units_elapsed is the time since the epoch began, in the unit of the expire field.
 */
static enum pv_verdict check_proof_and_route(const struct pv_snapshot *snapshot,
					     struct pv_batch *batch, size_t i,
					     uint64_t units_elapsed)
{
	const struct pv_packet *packet = batch->packet[i];
	const size_t hop = header_of(batch, i)->hop;
	const struct pv_node_link *link;

	if (pv_get16(&icing_verifier_of(packet->data, hop)->expire) <= units_elapsed)
		return PV_DROP_HOP_EXPIRED;
	if (proofs_are_wrong(batch, i))
		return PV_DROP_BAD_PROOF;
	if (batch->kind == PV_KIND_ERROR)
		return PV_FORWARD;
	if (batch->at_end)
		return pv_icing_find_leg(snapshot, batch, i, false) ? PV_FORWARD
								    : PV_DROP_UNKNOWN_SESSION;
	link = pv_snapshot_link(snapshot, egress_of(packet));
	if (link == NULL)
		return PV_DROP_UNKNOWN_LINK;
	return packet->len <= link->mtu ? PV_FORWARD : PV_DROP_TOO_BIG;
}

void pv_icing_validate(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_timing *timing = &worker->snapshot->settings.timing;
	const struct pv_window window = pv_window_at(timing, batch->now_ns);
	struct icing_state *state = batch->state;
	uint64_t units_elapsed;

	state->to_report = 0;
	for (size_t i = 0; i < batch->n; i++)
		prefetch_own_fields(batch->packet[i]->data);
	for (size_t i = 0; i < batch->n; i++)
		pv_batch_require(
			batch, i,
			check_header(batch, window, worker->snapshot->settings.has_service, i));
	if (batch->live == 0)
		return;
	pv_icing_prefetch_tag_keys(batch);
	hash_paths(worker->snapshot, batch);
	pv_icing_hash(worker->snapshot, batch);
	/* H covers protocol and kind, but an error uses its original's H, so add the kind. */
	PV_FOR_EACH_BIT(i, batch->live)
		batch->identity[i] = pv_load(&state->original[i].block[1], 8) + batch->kind;
	if (batch->kind == PV_KIND_ERROR && batch->at_end) {
		pv_icing_check_errors_at_sender(worker, batch);
		return;
	}

	pv_icing_derive_consent(worker, batch);
	check_hardeners(worker, batch);
	compute_pops(worker, batch);
	units_elapsed = pv_time_before(batch->now_ns, batch->epoch * timing->epoch_ns) /
			pv_icing_expire_unit_ns(timing);
	state->to_report = batch->kind == PV_KIND_DATA ? batch->live : 0;
	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_require(batch, i,
				 check_proof_and_route(worker->snapshot, batch, i, units_elapsed));
	state->to_report &= ~batch->live;
	pv_icing_cache_tag_keys(batch);
	cache_paths(batch);
}

/* Lines 26 to 31, and their mirror image for an error. */
void pv_icing_update(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct icing_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet *packet = batch->packet[i];
		struct pv_header *header = (struct pv_header *)packet->data;
		const struct icing_node *path = icing_path_of(packet->data);
		const struct pv_block *pops = state->lanes.out + state->first_lane[i];
		const size_t hop = header->hop, hops = header->hops;

		if (batch->kind != PV_KIND_ERROR) {
			for (size_t j = hop; j <= hops; j++)
				icing_proofs_xor(icing_verifier_of(packet->data, j)->proofs,
						 &pops[j]);
			packet->interface = egress_of(packet);
			header->hop++;
		} else {
			for (size_t j = 0; j < hop; j++)
				icing_proofs_xor(icing_proofs_of(packet->data, j), &pops[j]);
			packet->interface = pv_icing_interface_to(state, &path[hop - 1].id);
			header->hop--;
		}
		packet->verdict = PV_FORWARD;
	}
	pv_icing_make_errors(worker, batch);
}

void pv_icing_accept(struct pv_worker *worker, struct pv_batch *batch)
{
	PV_FOR_EACH_BIT(i, batch->live)
		pv_packet_deliver(batch->packet[i]);
	pv_icing_make_errors(worker, batch);
}

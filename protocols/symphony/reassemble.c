/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Puts each received packet into its place in the grid (§IV-B). Nothing that this file handles has
 * been authenticated yet.
 *
 * A group's packets mostly come one after another, so a batch is first cut into runs, and each run
 * is looked up once. The look-ups go in stages, so that their cache misses overlap.
 */
#include "core/replay.h"
#include "protocols/symphony/internal.h"

/*
 * Neighboring packets of one group, with different OrderTags. The masks have a bit for each
 * packet's index in the batch, and for its OrderTag.
 */
struct run {
	uint32_t packets;
	uint32_t places;
};

/* The runs of a batch, indexed by their first packets. @firsts marks those without a verdict. */
struct runs {
	uint32_t firsts;
	struct run at[PV_BURST];
};

/* Returns the length of the fixed start of a header, which every packet of @variant has. */
PV_INLINE size_t front_len(enum symphony_variant variant)
{
	return variant == SYMPHONY_PR ? sizeof(struct symphony_pr_front)
				      : sizeof(struct symphony_front);
}

/* Returns the XOR of the 16 bytes at offset @at of @a and of @b: all zeros if they are equal. */
PV_INLINE pv_vector vectors_differ(const uint8_t *a, const uint8_t *b, size_t at)
{
	return pv_vector_load(a + at) ^ pv_vector_load(b + at);
}

/* Returns whether two fronts are equal, apart from the payload length and the OrderTag. */
PV_INLINE bool fronts_agree(enum symphony_variant variant, const uint8_t *a, const uint8_t *b)
{
	const size_t order_at = offsetof(struct symphony_front, order_tag);
	const uint64_t before_len =
		(UINT64_C(1) << 8 * offsetof(struct pv_header, payload_len)) - 1;
	pv_vector diff = vectors_differ(a, b, 0) & pv_vector_of(before_len, UINT64_MAX);

	diff |= vectors_differ(a, b, order_at - sizeof(diff));
	for (size_t at = order_at + 1; at < front_len(variant); at += sizeof(diff))
		diff |= vectors_differ(a, b, PV_MIN(at, front_len(variant) - sizeof(diff)));
	return (diff[0] | diff[1]) == 0;
}

/*
 * Adds packet @i to @run, or drops it if it is truncated. @header_len leaves out the stamp that the
 * first packet of a group has in plain symphony.
 */
PV_INLINE void join_run(enum symphony_variant variant, struct pv_packet *packet, size_t i,
			size_t header_len, struct run *run)
{
	const unsigned int order = ((const struct symphony_front *)packet->data)->order_tag;

	if (variant == SYMPHONY_PLAIN && order == 0)
		header_len += sizeof(pv_be64);
	if (!pv_packet_fit(packet, header_len)) {
		packet->verdict = PV_DROP_TRUNCATED;
		return;
	}
	run->packets |= UINT32_C(1) << i;
	run->places |= UINT32_C(1) << order;
}

/*
 * Checks the length, group size and OrderTag of a packet that begins a run. Returns PV_FORWARD or a
 * drop reason.
 */
PV_INLINE enum pv_verdict check_front(enum symphony_variant variant, const struct pv_packet *packet)
{
	const struct symphony_front *front = (const struct symphony_front *)packet->data;

	if (PV_UNLIKELY(packet->len < front_len(variant)))
		return PV_DROP_TRUNCATED;
	if (PV_UNLIKELY(!symphony_size_is_valid(front->group_size) ||
			front->order_tag >= front->group_size))
		return PV_DROP_BAD_GROUP_TAG;
	return PV_FORWARD;
}

/* Collects the run that begins at packet @first. Returns the index of the packet after the run. */
PV_INLINE size_t follow_run(enum symphony_variant variant, const struct pv_batch *batch,
			    size_t first, struct run *out)
{
	const uint16_t interface = batch->packet[first]->interface;
	const struct symphony_front *front = symphony_front(batch, first);
	const unsigned int size = front->group_size;
	const size_t header_len =
		symphony_header_len(variant, symphony_share_len(size), 1, front->common.hops);
	uint8_t model[sizeof(struct symphony_pr_front)]; /* a copy can stay in registers */
	struct run run = { 0, 0 };
	size_t i = first;

	memcpy(model, front, front_len(variant));
	join_run(variant, batch->packet[first], first, header_len, &run);
	for (const size_t n = run.packets != 0 ? batch->n : 0; ++i < n;) {
		struct pv_packet *packet = batch->packet[i];

		front = (const struct symphony_front *)packet->data;
		if (packet->len < front_len(variant) || packet->interface != interface ||
		    !fronts_agree(variant, packet->data, model) || front->order_tag >= size ||
		    (run.places >> front->order_tag & 1))
			break;
		__builtin_prefetch(packet->data + header_len - 1);
		join_run(variant, packet, i, header_len, &run);
	}
	*out = run;
	return i;
}

/* Prefetches what packet @i will need of the session table and of the replay filter. */
PV_INLINE void prefetch_for(enum symphony_variant variant, const struct pv_snapshot *snapshot,
			    const struct pv_batch *batch, size_t i)
{
	const struct symphony_front *front = symphony_front(batch, i);

	pv_session_table_prefetch(&snapshot->inbound, (const void *)front->session_id, batch);
	if (snapshot->replay != NULL && front->order_tag == 0 &&
	    batch->packet[i]->len >= symphony_hash_offset(0))
		pv_replay_prefetch(snapshot->replay, pv_get64(symphony_stamp(variant, front)),
				   symphony_identity(batch->state, variant, front));
}

/* Divides the batch into @runs, and drops the malformed packets. */
PV_INLINE void cut_into_runs(enum symphony_variant variant, const struct pv_snapshot *snapshot,
			     struct pv_batch *batch, struct runs *runs)
{
	runs->firsts = 0;
	for (size_t i = 0; i < batch->n;) {
		const enum pv_verdict verdict = check_front(variant, batch->packet[i]);
		const size_t first = i;

		if (PV_UNLIKELY(verdict != PV_FORWARD)) {
			batch->packet[i++]->verdict = verdict;
			continue;
		}
		prefetch_for(variant, snapshot, batch, i);
		i = follow_run(variant, batch, first, &runs->at[first]);
		runs->firsts |= runs->at[first].packets & UINT32_C(1) << first;
	}
}

/*
 * Gives @verdict to every packet of the run that begins at @first, and clears the run's bit in
 * runs->firsts.
 */
static void drop_run(struct pv_batch *batch, struct runs *runs, size_t first,
		     enum pv_verdict verdict)
{
	PV_FOR_EACH_BIT(i, runs->at[first].packets)
		batch->packet[i]->verdict = verdict;
	runs->firsts &= ~(UINT32_C(1) << first);
}

/* Looks up the session of each run's first packet, and drops the runs that have none. */
static void find_sessions(const struct pv_snapshot *snapshot, struct pv_batch *batch,
			  struct runs *runs)
{
	PV_FOR_EACH_BIT(i, runs->firsts) {
		const void *session_id = symphony_front(batch, i)->session_id;

		if (batch->keys == NULL)
			drop_run(batch, runs, i, PV_DROP_BAD_EPOCH);
		else if (!pv_session_table_find(&snapshot->inbound, session_id, batch, i))
			drop_run(batch, runs, i, PV_DROP_UNKNOWN_SESSION);
		else
			symphony_prefetch_leg(batch->protocol->variant, batch->leg[i]);
	}
}

/*
 * Returns the name of a row in symphony-pr: a keyed hash of all that its packets must agree on. An
 * invalid packet that comes first thus gets a row of its own, and does not shut out the valid ones
 * (§VI-K).
 */
static uint64_t pr_row_name(const struct symphony_grid *grid, const struct symphony_pr_front *pr)
{
	uint64_t name = (uint64_t)pr->front.common.kind << 48 |
			(uint64_t)pr->front.group_size << 40 | (uint64_t)pr->former << 32 |
			pv_get32(&pr->front.group_tag);

	for (size_t at = 0; at < sizeof(pr->whole); at += sizeof(name))
		name = pv_mix(name, grid->seed) +
		       pv_load((const uint8_t *)&pr->whole + at, sizeof(name));
	return name;
}

/*
 * Finds or adds the row for packet @i. @whole says that the packet's run is a complete group.
 * Returns NULL if there is no room.
 */
static struct symphony_row *row_for(struct symphony_grid *grid, const struct pv_batch *batch,
				    size_t i, bool whole)
{
	const struct pv_session *session = batch->packet[i]->session;
	const struct symphony_front *front = symphony_front(batch, i);
	struct symphony_row_key key = { batch->leg[i], pv_get32(&front->group_tag) };
	struct symphony_row *row;

	if (whole)
		return pv_symphony_grid_add_closed(grid, key, session, front->group_size,
						   batch->now_ns);
	if (batch->protocol->variant == SYMPHONY_PR)
		key.name = pr_row_name(grid, symphony_pr_front(batch, i));
	row = pv_symphony_grid_find(grid, key);
	if (row == NULL && pv_symphony_grid_make_fair_room(grid, session, front->group_size))
		row = pv_symphony_grid_open(grid, key, session, front->group_size, batch->now_ns);
	return row;
}

/* Holds the packets of @run in @row, and drops those whose places are already taken. */
static void fill_row(const struct pv_batch *batch, struct run run, struct symphony_row *row)
{
	const uint32_t taken = row->filled;

	PV_FOR_EACH_BIT(i, run.packets) {
		struct pv_packet *packet = batch->packet[i];
		const unsigned int order = symphony_front(batch, i)->order_tag;

		if (PV_UNLIKELY(taken >> order & 1)) {
			packet->verdict = PV_DROP_GROUP_DUPLICATE;
			continue;
		}
		symphony_row_put(row, order, packet);
		packet->verdict = PV_HELD;
	}
}

/* Adds a completed row to the histogram of reassembly times, unless it is a group of one. */
static void count_reassembly_time(struct pv_batch *batch, const struct symphony_row *row)
{
	const uint64_t took_ns = pv_time_before(batch->now_ns, row->opened_ns);
	unsigned int bucket = SYMPHONY_FIRST_BUCKET;

	for (uint64_t end_ns = SYMPHONY_FIRST_BUCKET_NS;
	     took_ns > end_ns && bucket < SYMPHONY_LAST_BUCKET; end_ns *= 10)
		bucket++;
	batch->counters[bucket] += row->size > 1;
}

/*
 * Puts the run that begins at packet @i into its row, and closes the row if that completes it.
 * Returns PV_FORWARD, or the reason to drop the whole run.
 */
static enum pv_verdict place_run(struct pv_batch *batch, size_t i, struct run run)
{
	struct symphony_grid *grid = &((struct symphony_state *)batch->state)->reassembly;
	const bool whole = run.places == pv_first_bits(symphony_front(batch, i)->group_size);
	enum pv_verdict verdict = PV_FORWARD;
	struct symphony_row *row;

	/*
	 * A whole group takes no room from others, so this check can wait for verify.c, when the
	 * leg will be in the CPU's cache.
	 */
	if (!whole)
		verdict = symphony_check_leg(batch->protocol->variant, batch->packet[i],
					     batch->leg[i]);
	if (verdict != PV_FORWARD)
		return verdict;
	row = row_for(grid, batch, i, whole);
	if (row == NULL)
		return PV_DROP_QUEUE_FULL;
	if (row->filled != 0 && !fronts_agree(batch->protocol->variant, batch->packet[i]->data,
					      row->packets[__builtin_ctz(row->filled)].data))
		return PV_DROP_GROUP_MISMATCH;
	fill_row(batch, run, row);
	if (symphony_row_is_full(row)) {
		count_reassembly_time(batch, row);
		if (!whole)
			pv_symphony_grid_close(grid, row);
	}
	return PV_FORWARD;
}

void pv_symphony_reassemble(struct pv_worker *worker, struct pv_batch *batch)
{
	struct runs runs;

	/* The compiler makes a copy for each layout. */
	if (batch->protocol->variant == SYMPHONY_PR)
		cut_into_runs(SYMPHONY_PR, worker->snapshot, batch, &runs);
	else
		cut_into_runs(SYMPHONY_PLAIN, worker->snapshot, batch, &runs);
	find_sessions(worker->snapshot, batch, &runs);
	PV_FOR_EACH_BIT(i, runs.firsts) {
		const enum pv_verdict verdict = place_run(batch, i, runs.at[i]);

		if (verdict != PV_FORWARD)
			drop_run(batch, &runs, i, verdict);
	}
	batch->live = 0;
}

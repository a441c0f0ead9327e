/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Puts each received packet into its place in the grid (§IV-B). Nothing that this file handles has
 * been authenticated yet.
 *
 * A group's packets mostly come one after another, so a batch is first cut into runs, and each run
 * is looked up once. The look-ups go in stages, so that their cache misses overlap. Two cases need
 * less: a run that is a whole group in order takes no row, and a packet that is like those in a
 * recent row needs no look-up.
 */
#include "core/replay.h"
#include "protocols/symphony/internal.h"

/*
 * Neighboring packets of one group, with different OrderTags. The mask has a bit for each packet's
 * index in the batch.
 */
struct run {
	uint32_t packets;
	bool in_order; /* the OrderTags count up from 0 */
	bool whole;
	uint64_t name; /* of its row, unless it is whole */
};

/*
 * The runs of a batch, indexed by their first packets. @firsts marks those without a verdict.
 * @lasts marks the packets that are in no run and have completed a recent row.
 */
struct runs {
	uint32_t firsts;
	uint32_t lasts;
	struct run at[PV_BURST];
	struct symphony_row *completed[PV_BURST];
};

/*
 * Collects the run that begins at packet @first, which has passed symphony_check_front() and
 * symphony_fit(). Returns the index of the packet after the run.
 */
PV_INLINE size_t follow_run(enum symphony_variant variant, const struct pv_batch *batch,
			    size_t first, struct run *run)
{
	const struct symphony_front *front = symphony_front(batch, first);
	const size_t size = front->group_size,
		     header_len = symphony_later_header_len(variant, front);
	const size_t end = PV_MIN(batch->n, first + size);
	uint32_t places = UINT32_C(1) << front->order_tag;
	size_t i = first + 1, disorder = front->order_tag;
	struct symphony_likeness likeness;

	symphony_take_likeness(variant, batch->packet[first], &likeness);
	for (; i < end && symphony_is_like(variant, batch->packet[i], &likeness); i++) {
		const unsigned int order = symphony_front(batch, i)->order_tag;

		if (PV_UNLIKELY(order >= size || (places >> order & 1) ||
				!symphony_fit(variant, batch->packet[i], order, header_len)))
			break;
		places |= UINT32_C(1) << order;
		disorder |= order ^ (i - first);
	}
	run->packets = pv_first_bits((unsigned int)(i - first)) << first;
	run->in_order = disorder == 0;
	run->whole = i - first == size;
	return i;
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

/* Names the row of a @run that is not whole and begins with @front, and prefetches for it. */
PV_INLINE void name_row(enum symphony_variant variant, const struct symphony_state *state,
			const struct symphony_front *front, struct run *run)
{
	run->name = variant == SYMPHONY_PR ? pr_row_name(&state->reassembly,
							 (const struct symphony_pr_front *)front)
					   : pv_get32(&front->group_tag);
	pv_symphony_grid_prefetch(&state->reassembly, front->session_id, run->name);
}

/* Prefetches the replay filter's line for the group of @front, if that has the OrderTag 0. */
PV_INLINE void prefetch_replay(enum symphony_variant variant, const struct pv_snapshot *snapshot,
			       const struct symphony_state *state,
			       const struct symphony_front *front)
{
	if (front->order_tag == 0 && snapshot->replay != NULL)
		pv_replay_prefetch(snapshot->replay, pv_get64(symphony_stamp(variant, front)),
				   symphony_identity(state, variant, front));
}

/*
 * Returns where the row of @front's group is noted. The groups that one worker has formed in turn
 * have places of their own. Groups that share a place only need more look-ups.
 */
PV_INLINE struct symphony_row **recent_row(struct symphony_state *state,
					   const struct symphony_front *front)
{
	const uint32_t tag = pv_get32(&front->group_tag);

	return &state->recent[(tag / PV_MAX_WORKERS + tag % PV_MAX_WORKERS * 37) %
			      SYMPHONY_RECENT_ROWS];
}

/*
 * Returns a number for the snapshot and the epoch of @batch, which decide whether a packet has a
 * session. It is never 0, and no row has the number for an epoch that is not in use.
 */
PV_INLINE uint64_t circumstances(const struct pv_worker *worker, const struct pv_batch *batch)
{
	return batch->keys == NULL
		       ? 1
		       : (uint64_t)worker->updates << 32 | (uint32_t)batch->epoch << 2 | 2;
}

/*
 * Holds packet @i in a recent row, and returns true, if the packet is like one that passed all
 * checks for that row in the same circumstances, @now. The checks would then pass this one too.
 */
PV_INLINE bool join_recent_row(enum symphony_variant variant, const struct pv_snapshot *snapshot,
			       const struct pv_batch *batch, size_t i, uint64_t now,
			       struct runs *runs)
{
	struct pv_packet *packet = batch->packet[i];
	const struct symphony_front *front = symphony_front(batch, i);
	struct symphony_row *row;
	unsigned int order;

	if (PV_UNLIKELY(packet->len < symphony_front_len(variant)))
		return false;
	row = *recent_row(batch->state, front);
	order = front->order_tag;
	if (row == NULL || row->checked_in != now ||
	    !symphony_is_like(variant, packet, &row->likeness) || order >= row->size ||
	    (row->filled >> order & 1) || !symphony_fit(variant, packet, order, row->header_len))
		return false;
	prefetch_replay(variant, snapshot, batch->state, front);
	symphony_row_put(row, order, packet);
	packet->verdict = PV_HELD;
	if (symphony_row_is_full(row)) {
		runs->lasts |= UINT32_C(1) << i;
		runs->completed[i] = row;
	}
	return true;
}

/*
 * Prefetches the session table's entries for the packets that begin runs if the groups come one
 * after another, and returns the mask of those packets. The misses then overlap with the cutting of
 * runs.
 */
PV_INLINE uint32_t prefetch_likely_sessions(enum symphony_variant variant,
					    const struct pv_snapshot *snapshot,
					    const struct pv_batch *batch)
{
	uint32_t prefetched = 0;

	for (size_t i = 0;
	     i < batch->n && symphony_check_front(variant, batch->packet[i]) == PV_FORWARD;) {
		const struct symphony_front *front = symphony_front(batch, i);

		pv_session_table_prefetch(&snapshot->inbound, (const void *)front->session_id,
					  batch);
		prefetched |= UINT32_C(1) << i;
		i += PV_MAX((size_t)front->group_size - front->order_tag, SYMPHONY_MAX_GROUP / 2);
	}
	return prefetched;
}

/* Drops malformed packets, holds those that have a recent row, and cuts the rest into @runs. */
PV_INLINE void cut_into_runs(enum symphony_variant variant, const struct pv_worker *worker,
			     struct pv_batch *batch, struct runs *runs)
{
	const uint32_t prefetched = prefetch_likely_sessions(variant, worker->snapshot, batch);
	const uint64_t now = circumstances(worker, batch);

	runs->firsts = runs->lasts = 0;
	for (size_t i = 0, n = batch->n; i < n;) {
		const struct symphony_front *front = symphony_front(batch, i);
		struct pv_packet *packet = batch->packet[i];
		struct run *run = &runs->at[i];
		enum pv_verdict verdict;

		if (join_recent_row(variant, worker->snapshot, batch, i, now, runs)) {
			i++;
			continue;
		}
		verdict = symphony_check_front(variant, packet);
		if (verdict == PV_FORWARD &&
		    !symphony_fit(variant, packet, front->order_tag,
				  symphony_later_header_len(variant, front)))
			verdict = PV_DROP_TRUNCATED;
		if (PV_UNLIKELY(verdict != PV_FORWARD)) {
			packet->verdict = verdict;
			i++;
			continue;
		}
		prefetch_replay(variant, worker->snapshot, batch->state, front);
		if (!(prefetched >> i & 1))
			pv_session_table_prefetch(&worker->snapshot->inbound,
						  (const void *)front->session_id, batch);
		runs->firsts |= UINT32_C(1) << i;
		i = follow_run(variant, batch, i, run);
		if (!run->whole)
			name_row(variant, batch->state, front, run);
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

/* Finds each run's session and prefetches for it, or drops the run. */
static void find_sessions(const struct pv_worker *worker, struct pv_batch *batch, struct runs *runs)
{
	const struct pv_snapshot *snapshot = worker->snapshot;
	const struct symphony_state *state = batch->state;

	PV_FOR_EACH_BIT(i, runs->firsts) {
		const void *session_id = symphony_front(batch, i)->session_id;

		if (batch->keys == NULL)
			drop_run(batch, runs, i, PV_DROP_BAD_EPOCH);
		else if (!pv_session_table_find(&snapshot->inbound, session_id, batch, i))
			drop_run(batch, runs, i, PV_DROP_UNKNOWN_SESSION);
		else
			symphony_prefetch_leg(batch->protocol->variant, batch->leg[i]);
	}
	PV_FOR_EACH_BIT(i, runs->firsts) {
		const struct pv_session *session = batch->packet[i]->session;

		if (!runs->at[i].whole)
			__builtin_prefetch(&state->reassembly.accounts[session->index], 1);
		if (batch->at_end)
			__builtin_prefetch(&worker->counters[session->index], 1);
	}
}

/* Finds or opens the row with @name for packet @i. Returns NULL if there is no room. */
static struct symphony_row *row_for(struct symphony_grid *grid, const struct pv_batch *batch,
				    size_t i, uint64_t name)
{
	const struct pv_session *session = batch->packet[i]->session;
	const struct symphony_front *front = symphony_front(batch, i);
	const struct symphony_row_key key = { batch->leg[i], name };
	struct symphony_row *row = pv_symphony_grid_find(grid, key);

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

/* Adds a group to the histogram of reassembly times, unless it is a group of one. */
static void count_reassembly_time(struct pv_batch *batch, unsigned int size, uint64_t opened_ns)
{
	const uint64_t took_ns = pv_time_before(batch->now_ns, opened_ns);
	unsigned int bucket = SYMPHONY_FIRST_BUCKET;

	for (uint64_t end_ns = SYMPHONY_FIRST_BUCKET_NS;
	     took_ns > end_ns && bucket < SYMPHONY_LAST_BUCKET; end_ns *= 10)
		bucket++;
	batch->counters[bucket] += size > 1;
}

/* Closes a full @row, unless another run of the batch has evicted it meanwhile. */
static void complete_row(struct pv_batch *batch, struct symphony_row *row)
{
	count_reassembly_time(batch, row->size, row->opened_ns);
	if (!row->evicted)
		pv_symphony_grid_close(&((struct symphony_state *)batch->state)->reassembly, row);
}

/*
 * Takes the run that begins at packet @i and is a whole group. If it is in order and no closed row
 * would be overtaken, it is listed in state->groups and stays in the batch. It takes no room from
 * others, so the check of its leg can wait for verify.c, when the leg will be in the CPU's cache.
 * Returns PV_FORWARD, or the reason to drop the run.
 */
static enum pv_verdict place_whole(struct pv_batch *batch, size_t i, struct run run)
{
	struct symphony_state *state = batch->state;
	const struct pv_session *session = batch->packet[i]->session;
	const unsigned int size = symphony_front(batch, i)->group_size;

	if (run.in_order && TAILQ_EMPTY(&state->reassembly.closed)) {
		state->groups[state->n_groups++] =
			(struct symphony_group){ batch->leg[i], (unsigned int)i, size, size };
		for (size_t k = 1; k < size; k++)
			batch->packet[i + k]->session = session;
	} else {
		struct symphony_row *row = pv_symphony_grid_add_closed(
			&state->reassembly, (struct symphony_row_key){ batch->leg[i], 0 }, session,
			size, batch->now_ns);

		if (row == NULL)
			return PV_DROP_QUEUE_FULL;
		fill_row(batch, run, row);
	}
	count_reassembly_time(batch, size, batch->now_ns);
	return PV_FORWARD;
}

/*
 * Puts the run that begins at packet @i into its row, and closes the row if that completes it.
 * Returns PV_FORWARD, or the reason to drop the whole run.
 */
PV_INLINE enum pv_verdict place_part(enum symphony_variant variant, const struct pv_worker *worker,
				     struct pv_batch *batch, size_t i, struct run run)
{
	const enum pv_verdict verdict =
		symphony_check_leg(variant, batch->packet[i], batch->leg[i]);
	struct symphony_state *state = batch->state;
	struct symphony_row *row;
	uint32_t before;

	if (verdict != PV_FORWARD)
		return verdict;
	row = row_for(&state->reassembly, batch, i, run.name);
	if (row == NULL)
		return PV_DROP_QUEUE_FULL;
	before = row->filled;
	if (before == 0)
		symphony_take_likeness(variant, batch->packet[i], &row->likeness);
	else if (!symphony_is_like(variant, batch->packet[i], &row->likeness))
		return PV_DROP_GROUP_MISMATCH;
	row->header_len = symphony_later_header_len(variant, symphony_front(batch, i));
	row->checked_in = circumstances(worker, batch);
	*recent_row(state, symphony_front(batch, i)) = row;
	fill_row(batch, run, row);
	if (row->filled != before && symphony_row_is_full(row))
		complete_row(batch, row);
	return PV_FORWARD;
}

/* Gives each packet a place or a verdict. Rows close in the order in which they were completed. */
PV_INLINE void reassemble(enum symphony_variant variant, const struct pv_worker *worker,
			  struct pv_batch *batch)
{
	struct runs runs;

	cut_into_runs(variant, worker, batch, &runs);
	find_sessions(worker, batch, &runs);
	PV_FOR_EACH_BIT(i, runs.firsts | runs.lasts) {
		enum pv_verdict verdict = PV_FORWARD;

		if (runs.lasts >> i & 1)
			complete_row(batch, runs.completed[i]);
		else if (runs.at[i].whole)
			verdict = place_whole(batch, i, runs.at[i]);
		else
			verdict = place_part(variant, worker, batch, i, runs.at[i]);
		if (verdict != PV_FORWARD)
			drop_run(batch, &runs, i, verdict);
	}
}

void pv_symphony_reassemble(struct pv_worker *worker, struct pv_batch *batch)
{
	struct symphony_state *state = batch->state;

	state->n_groups = 0;
	/* The compiler makes a copy for each layout. */
	if (batch->protocol->variant == SYMPHONY_PR)
		reassemble(SYMPHONY_PR, worker, batch);
	else
		reassemble(SYMPHONY_PLAIN, worker, batch);
	batch->live = 0;
	if (state->n_groups != 0)
		pv_symphony_verify(worker, batch);
}

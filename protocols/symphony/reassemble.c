/* SPDX-License-Identifier: BSD-3-Clause */
/* §IV-B: puts each received packet in its place. Nothing here has been authenticated yet. */
#include "internal.h"

/*
 * What a packet must share with the one before it to go into the same row without a look-up: its
 * link, and its front but for the payload length and the OrderTag.
 */
struct likeness {
	pv_vector session_id;
	uint64_t group; /* GroupTag, GroupSize, and the former */
	uint32_t place; /* hop index, path length and ingress */
};

PV_INLINE size_t front_len(enum symphony_variant variant)
{
	return variant == SYMPHONY_PR ? sizeof(struct symphony_pr_front)
				      : sizeof(struct symphony_front);
}

PV_INLINE unsigned int former_of(enum symphony_variant variant, const struct pv_packet *packet)
{
	return variant == SYMPHONY_PR ? ((const struct symphony_pr_front *)packet->data)->former
				      : 0;
}

PV_INLINE struct likeness likeness_of(enum symphony_variant variant, const struct pv_packet *packet)
{
	const struct symphony_front *front = (const struct symphony_front *)packet->data;

	return (struct likeness){
		.session_id = pv_vector_load(front->session_id),
		.group = pv_load(&front->group_tag, 4) | (uint64_t)front->group_size << 32 |
			 (uint64_t)former_of(variant, packet) << 40,
		.place = (uint32_t)pv_load(&front->common.hop, 2) |
			 (uint32_t)packet->interface << 16,
	};
}

PV_INLINE bool alike(struct likeness a, struct likeness b)
{
	const pv_vector diff = a.session_id ^ b.session_id;

	return (diff[0] | diff[1] | (a.group ^ b.group) | (a.place ^ b.place)) == 0;
}

/* The checks that need nothing but the packet. */
PV_INLINE enum pv_verdict check_shape(enum symphony_variant variant, struct pv_packet *packet)
{
	const struct symphony_front *front = (const struct symphony_front *)packet->data;

	if (PV_UNLIKELY(packet->len < front_len(variant)))
		return PV_DROP_TRUNCATED;
	if (PV_UNLIKELY(!symphony_size_is_valid(front->group_size) ||
			front->order_tag >= front->group_size))
		return PV_DROP_BAD_GROUP_TAG;
	if (!pv_packet_fit(packet,
			   symphony_header_len(variant, symphony_share_len(front->group_size),
					       front->order_tag, front->common.hops)))
		return PV_DROP_TRUNCATED;
	return PV_FORWARD;
}

/* Holds the packet against its session, and finds or opens the row of its group. */
static enum pv_verdict find_row(const struct pv_node *node, struct pv_batch *batch, size_t i,
				struct symphony_row **row)
{
	struct symphony_grid *grid = &((struct symphony_state *)batch->state)->reassembly;
	const struct symphony_front *front = symphony_front(batch, i);
	const struct pv_packet *packet = batch->packet[i];
	const unsigned int former = former_of(batch->protocol->variant, packet);
	struct symphony_row_key key;

	if (batch->keys == NULL)
		return PV_DROP_BAD_EPOCH;
	if (!pv_session_table_find(&node->inbound, (const void *)front->session_id, batch, i))
		return PV_DROP_UNKNOWN_SESSION;
	key = (struct symphony_row_key){ batch->leg[i],
					 (uint64_t)former << 32 | pv_get32(&front->group_tag) };
	if (front->common.hop != key.leg->hop || front->common.hops != key.leg->hops)
		return PV_DROP_BAD_HOP;
	if (packet->interface != key.leg->ingress)
		return PV_DROP_WRONG_INGRESS;
	if (front->group_size > key.leg->group_size || former >= key.leg->hop)
		return PV_DROP_BAD_GROUP_TAG;

	*row = pv_symphony_grid_find(grid, key);
	if (*row != NULL)
		return (*row)->size == front->group_size ? PV_FORWARD : PV_DROP_GROUP_MISMATCH;
	if (pv_symphony_grid_make_fair_room(grid, packet->session, front->group_size))
		*row = pv_symphony_grid_open(grid, key, packet->session, front->group_size,
					     batch->now_ns);
	return *row != NULL ? PV_FORWARD : PV_DROP_QUEUE_FULL;
}

/* In symphony-pr: whether a packet has another h or sigma than those already in the row. */
PV_INLINE bool disagrees(const struct symphony_row *row, const struct pv_packet *packet)
{
	const size_t offset = offsetof(struct symphony_pr_front, whole);
	const uint8_t *ours = packet->data + offset, *theirs;
	pv_vector diff;

	if (row->filled == 0)
		return false;
	theirs = row->packets[__builtin_ctz(row->filled)].data + offset;
	diff = pv_vector_load(ours) ^ pv_vector_load(theirs);
	for (size_t at = sizeof(pv_be64); at < sizeof(struct symphony_whole); at += sizeof(diff))
		diff |= pv_vector_load(ours + at) ^ pv_vector_load(theirs + at);
	return (diff[0] | diff[1]) != 0;
}

PV_INLINE enum pv_verdict place(enum symphony_variant variant, struct symphony_row *row,
				const struct pv_packet *packet)
{
	const unsigned int order = ((const struct symphony_front *)packet->data)->order_tag;

	if (PV_UNLIKELY(row->filled >> order & 1))
		return PV_DROP_GROUP_DUPLICATE;
	if (variant == SYMPHONY_PR && PV_UNLIKELY(disagrees(row, packet)))
		return PV_DROP_GROUP_MISMATCH;
	symphony_row_put(row, order, packet);
	return PV_HELD;
}

static void complete(struct pv_batch *batch, struct symphony_row *row)
{
	const uint64_t took_ns = pv_time_before(batch->now_ns, row->opened_ns);
	unsigned int bucket = SYMPHONY_FIRST_BUCKET;

	for (uint64_t end_ns = SYMPHONY_FIRST_BUCKET_NS;
	     took_ns > end_ns && bucket < SYMPHONY_LAST_BUCKET; end_ns *= 10)
		bucket++;
	batch->counters[bucket] += row->size > 1;
	pv_symphony_grid_close(&((struct symphony_state *)batch->state)->reassembly, row);
}

PV_INLINE void reassemble(enum symphony_variant variant, const struct pv_node *node,
			  struct pv_batch *batch)
{
	struct symphony_row *row = NULL; /* the last one, while it is open */
	struct likeness last = { .group = 0 };

	for (size_t i = 0, n = batch->n; i < n; i++) {
		struct pv_packet *packet = batch->packet[i];
		enum pv_verdict verdict = check_shape(variant, packet);

		if (verdict == PV_FORWARD &&
		    (row == NULL || !alike(last, likeness_of(variant, packet)))) {
			struct symphony_row *found = NULL;

			verdict = find_row(node, batch, i, &found);
			row = verdict == PV_FORWARD ? found : NULL;
			last = likeness_of(variant, packet);
		}
		if (verdict == PV_FORWARD) {
			verdict = place(variant, row, packet);
			if (symphony_row_is_full(row)) {
				complete(batch, row);
				row = NULL;
			}
		}
		packet->verdict = verdict;
	}
}

void pv_symphony_reassemble(struct pv_worker *worker, struct pv_batch *batch)
{
	/* The compiler makes a copy for each layout. */
	if (batch->protocol->variant == SYMPHONY_PR)
		reassemble(SYMPHONY_PR, worker->node, batch);
	else
		reassemble(SYMPHONY_PLAIN, worker->node, batch);
	batch->live = 0;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Collects the payloads that will form groups. A lane is a row of the grid that takes the packets
 * of some flows as they come, until it is full or its timer runs out.
 */
#include "protocols/symphony/internal.h"

/* Returns the key of the lane for packets of @kind that will leave with this @flow. */
static struct symphony_row_key lane_key(const struct symphony_leg *leg, enum pv_kind kind,
					uint16_t flow)
{
	return (struct symphony_row_key){ leg, (uint64_t)kind << SYMPHONY_LANE_KIND_SHIFT | flow };
}

/* Returns the lane with @key, which it opens if necessary, or NULL if there is no room. */
static struct symphony_row *lane_for(const struct pv_snapshot *snapshot,
				     const struct pv_batch *batch, const struct pv_session *session,
				     struct symphony_row_key key)
{
	struct symphony_grid *lanes = &((struct symphony_state *)batch->state)->lanes;
	struct symphony_row *row = pv_symphony_grid_find(lanes, key);

	if (row != NULL)
		return row;
	if (snapshot->settings.in_order)
		pv_symphony_grid_expire(lanes, batch->now_ns, true);
	/* Close the last epoch's lanes first, or a flow could be reordered. */
	if (key.leg->at.hop == 0)
		pv_symphony_grid_close_older_legs(lanes, session, key.leg);
	pv_symphony_grid_make_room(lanes, key.leg->group_size);
	return pv_symphony_grid_open(lanes, key, session, key.leg->group_size, batch->now_ns);
}

/*
 * Adds packet @i to the lane with @key, and closes the lane when it is full. *@last is NULL or the
 * open lane that the packet before has joined, which saves most look-ups. Returns PV_HELD or
 * PV_DROP_QUEUE_FULL.
 */
PV_INLINE enum pv_verdict join_lane(const struct pv_snapshot *snapshot, struct pv_batch *batch,
				    size_t i, struct symphony_row_key key,
				    struct symphony_row **last)
{
	struct symphony_grid *lanes = &((struct symphony_state *)batch->state)->lanes;
	const struct pv_packet *packet = batch->packet[i];
	struct symphony_row *row = *last;

	if (row == NULL || row->key.leg != key.leg || row->key.name != key.name)
		row = *last = lane_for(snapshot, batch, packet->session, key);
	if (row == NULL)
		return PV_DROP_QUEUE_FULL;
	symphony_row_put(row, (unsigned int)__builtin_ctz(~row->filled), packet);
	/* A probe travels alone. In a group its header is shorter, so it would overrate the MTU. */
	if (symphony_row_is_full(row) || key.name >> SYMPHONY_LANE_KIND_SHIFT == PV_KIND_PROBE) {
		pv_symphony_grid_close(lanes, row);
		*last = NULL;
	}
	return PV_HELD;
}

void pv_symphony_originate(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct symphony_state *state = batch->state;
	const unsigned int n_lanes = worker->snapshot->settings.in_order ? 1 : state->n_lanes;
	struct symphony_row *last = NULL;

	PV_FOR_EACH_BIT(i, batch->live) {
		const struct pv_packet *packet = batch->packet[i];
		const uint16_t flow =
			(uint16_t)(packet->session->number * n_lanes + packet->flow % n_lanes);

		pv_batch_decide(batch, i,
				join_lane(worker->snapshot, batch, i,
					  lane_key(batch->leg[i], batch->kind, flow), &last));
	}
}

void pv_symphony_regroup(const struct pv_snapshot *snapshot, struct pv_batch *batch,
			 const struct symphony_group *group)
{
	struct symphony_row *last = NULL;

	PV_FOR_EACH_BIT(i, symphony_members(group)) {
		struct pv_packet *packet = batch->packet[i];
		const size_t header_len = packet->len - pv_packet_payload_len(packet);
		const enum pv_kind kind = symphony_front(batch, i)->common.kind;
		enum pv_verdict verdict = PV_DROP_NO_HEADROOM;

		if (pv_packet_make_headroom(packet, packet->headroom + packet->session->header_len -
							    header_len)) {
			pv_packet_pull(packet, header_len);
			verdict = join_lane(snapshot, batch, i,
					    lane_key(group->leg, kind, packet->flow), &last);
		}
		batch->counters[SYMPHONY_PACKETS_REGROUPED] += verdict == PV_HELD;
		pv_batch_decide(batch, i, verdict);
	}
}

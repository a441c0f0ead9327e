/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells a path's traffic from its probes, and counts it in a few fixed slots. */
#include "core/remaining.h"
#include "core/session.h"

/* A question's type, and its type and value together. The value is 0 on a path without traffic. */
#define QUESTION_TYPE 1
#define QUESTION_LEN 9

static bool is_traffic(const struct pv_packet *packet)
{
	const struct pv_header *header = (const struct pv_header *)packet->data;
	const struct pv_span payload = pv_packet_payload(packet);

	if (header->kind == PV_KIND_DATA)
		return !pv_payload_is_trial(payload);
	return header->kind == PV_KIND_PROBE && payload.len >= QUESTION_LEN &&
	       payload.data[0] == QUESTION_TYPE && pv_load(payload.data + 1, QUESTION_LEN - 1) != 0;
}

/* Returns the slot for traffic that is like @key, or NULL if all are taken. */
static struct pv_remaining_slot *slot_for(struct pv_remaining *remaining,
					  const struct pv_remaining_slot *key)
{
	struct pv_remaining_slot *vacant = NULL;

	for (struct pv_remaining_slot *slot = remaining->slots;
	     slot < remaining->slots + PV_REMAINING_SLOTS; slot++) {
		if (!pv_remains(slot->last_ns, key->last_ns))
			vacant = vacant != NULL ? vacant : slot;
		else if (slot->interface == key->interface && slot->protocol == key->protocol &&
			 slot->session == key->session)
			return slot;
	}
	if (vacant != NULL)
		*vacant = *key;
	return vacant;
}

void pv_remaining_note(struct pv_remaining *remaining, const struct pv_batch *batch)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct pv_packet *packet = batch->packet[i];
		const struct pv_header *header = (const struct pv_header *)packet->data;
		const struct pv_remaining_slot key = { .last_ns = batch->now_ns,
						       .interface = packet->interface,
						       .session = packet->session != NULL
									  ? packet->session->index
									  : UINT32_MAX,
						       .protocol = header->protocol };
		struct pv_remaining_slot *slot;

		if (!is_traffic(packet))
			continue;
		remaining->last_ns = batch->now_ns;
		slot = slot_for(remaining, &key);
		if (slot == NULL)
			continue;
		slot->last_ns = batch->now_ns;
		slot->packets += header->kind == PV_KIND_DATA;
	}
}

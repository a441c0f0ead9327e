/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps outgoing and incoming messages in fixed slots, for retransmission and reassembly. */
#include "inband/transport.h"
#include "util/memory.h"

#define SLOTS 64
#define SLOTS_EACH_LINK (SLOTS / 4) /* so that one neighbor leaves room for the others */

/* How long to wait for the acknowledgment after each transmission. */
static const uint64_t timeouts_ms[] = { 50, 100, 200, 400, 400, 400 };

/*
 * A link may be narrower than its nodes know. So after this many transmissions, a message also goes
 * out in small pieces. That form is called its twin, and has the message's id with TWIN flipped.
 */
#define TRIES_WITHOUT_TWIN 2
#define TWIN 1U

struct slot {
	uint64_t id;
	uint64_t since_ns;  /* of the last sending, or of the first piece */
	uint16_t interface; /* 0 if it is free */
	uint16_t len;
	uint8_t count; /* of pieces */
	uint8_t missing;
	uint8_t tries;
	bool has[PV_MAX_PIECES];
	uint8_t bytes[PV_MESSAGE_MAX_LEN];
};

struct pv_transport {
	const struct pv_agent_context *ctx;
	struct slot leaving[SLOTS];
	struct slot arriving[SLOTS];
};

struct pv_transport *pv_transport_new(const struct pv_agent_context *ctx)
{
	struct pv_transport *transport = pv_region_reserve(sizeof(*transport), true);

	if (transport != NULL)
		transport->ctx = ctx;
	return transport;
}

void pv_transport_free(struct pv_transport *transport)
{
	pv_region_free(transport, sizeof(*transport));
}

static struct slot *find(struct slot slots[SLOTS], uint16_t interface, uint64_t id)
{
	for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
		if (slot->interface == interface && slot->id == id)
			return slot;
	return NULL;
}

/* Returns whether to evict @a rather than @b. A whole message only serves to acknowledge copies. */
static bool is_worth_less(const struct slot *a, const struct slot *b)
{
	if (b == NULL)
		return true;
	return (a->missing == 0) != (b->missing == 0) ? a->missing == 0 : a->since_ns < b->since_ns;
}

/*
 * Takes a slot for a new message: a free one, or else the one that is worth the least. A link that
 * has its share of the slots gives up one of its own.
 */
static struct slot *claim(struct slot slots[SLOTS], uint16_t interface, uint64_t id, size_t len,
			  uint64_t now_ns)
{
	struct slot *vacant = NULL, *any = NULL, *own = NULL, *slot;
	unsigned int n_own = 0;

	for (slot = slots; slot < slots + SLOTS; slot++) {
		vacant = slot->interface == 0 ? slot : vacant;
		any = is_worth_less(slot, any) ? slot : any;
		own = slot->interface == interface && is_worth_less(slot, own) ? slot : own;
		n_own += slot->interface == interface;
	}
	slot = vacant != NULL ? vacant : any;
	slot = own != NULL && n_own >= SLOTS_EACH_LINK ? own : slot;
	memset(slot, 0, offsetof(struct slot, bytes));
	slot->id = id;
	slot->since_ns = now_ns;
	slot->interface = interface;
	slot->len = (uint16_t)len;
	return slot;
}

static struct pv_span message_in(const struct slot *slot)
{
	return (struct pv_span){ slot->bytes, slot->len };
}

/* Sends piece @index of the slot's message as @id, or its acknowledgment if @count is 0. */
static void send_piece(const struct pv_transport *transport, const struct slot *slot,
		       const struct pv_node_link *link, uint64_t id, size_t index, size_t count)
{
	const struct pv_agent_context *ctx = transport->ctx;
	uint8_t bytes[PV_MAX_CONTROL_LEN];
	struct pv_piece *piece = (struct pv_piece *)bytes;
	const size_t len = pv_piece_begin(piece, id, message_in(slot), index, count);

	pv_piece_finish(piece, len, ctx->node, ctx->config->self->id, link, ctx->now_ns);
	/* One flow for a message, so that all of it reaches the same replica of a router. */
	ctx->io.send(ctx->io.context,
		     &(struct pv_agent_packet){ .bytes = { bytes, sizeof(*piece) + len },
						.interface = slot->interface,
						.flow = (uint16_t)slot->id });
}

static void send_all(const struct pv_transport *transport, struct slot *slot)
{
	const struct pv_agent_context *ctx = transport->ctx;
	const struct pv_node_link *link = pv_snapshot_link(&ctx->node->state, slot->interface);
	const size_t small = pv_piece_count_within(slot->len, PV_SAFE_CONTROL_LEN);

	slot->since_ns = ctx->now_ns;
	slot->tries++;
	if (link == NULL)
		return;
	/* The neighbor may keep pieces from before, so their number must not change. */
	if (slot->count == 0)
		slot->count = (uint8_t)pv_piece_count(slot->len, link);
	for (size_t index = 0; index < slot->count; index++)
		send_piece(transport, slot, link, slot->id, index, slot->count);
	if (slot->tries > TRIES_WITHOUT_TWIN && small > slot->count)
		for (size_t index = 0; index < small; index++)
			send_piece(transport, slot, link, slot->id ^ TWIN, index, small);
}

void pv_transport_post(struct pv_transport *transport, uint16_t interface, struct pv_span message)
{
	struct slot *slot;
	uint64_t id;

	pv_random(&id, sizeof(id));
	slot = claim(transport->leaving, interface, id, message.len, transport->ctx->now_ns);
	memcpy(slot->bytes, message.data, message.len);
	send_all(transport, slot);
}

bool pv_transport_take(struct pv_transport *transport, const struct pv_agent_packet *packet,
		       struct pv_span *message)
{
	const struct pv_node_link *link =
		pv_snapshot_link(&transport->ctx->node->state, packet->interface);
	const struct pv_piece *piece = (const struct pv_piece *)packet->bytes.data;
	const size_t len = pv_get16(&piece->message_len);
	const uint64_t id = pv_get64(&piece->message);
	struct slot *slots = piece->count != 0 ? transport->arriving : transport->leaving;
	struct slot *slot = find(slots, packet->interface, id);
	struct slot *twin = find(slots, packet->interface, id ^ TWIN);
	struct pv_span place;

	message->len = 0;
	if (link == NULL || !pv_piece_has_its_payload(piece))
		return false;
	if (piece->count == 0) {
		if (slot != NULL || twin != NULL)
			(slot != NULL ? slot : twin)->interface = 0;
		return true;
	}
	if (len > PV_MESSAGE_MAX_LEN || piece->count > PV_MAX_PIECES ||
	    piece->index >= piece->count)
		return false;
	if (slot == NULL) {
		slot = claim(transport->arriving, packet->interface, id, len,
			     transport->ctx->now_ns);
		slot->count = slot->missing = piece->count;
	}
	place = pv_piece_payload(message_in(slot), piece->index, slot->count);
	if (len != slot->len || piece->count != slot->count ||
	    place.len != pv_get16(&piece->common.payload_len))
		return false;
	if (!slot->has[piece->index]) {
		slot->has[piece->index] = true;
		memcpy((uint8_t *)place.data, piece + 1, place.len);
		if (--slot->missing == 0 && (twin == NULL || twin->missing != 0))
			*message = message_in(slot);
	}
	if (slot->missing == 0)
		send_piece(transport, slot, link, id, 0, 0);
	return true;
}

bool pv_transport_tick(struct pv_transport *transport, struct pv_span *message)
{
	const uint64_t now_ns = transport->ctx->now_ns;

	for (struct slot *slot = transport->leaving; slot < transport->leaving + SLOTS; slot++) {
		/* The difference wraps if the clock steps back, which also makes it due. */
		if (slot->interface == 0 ||
		    now_ns - slot->since_ns < timeouts_ms[slot->tries - 1] * PV_NS_PER_MS)
			continue;
		if (slot->tries < PV_COUNT(timeouts_ms)) {
			send_all(transport, slot);
			continue;
		}
		slot->interface = 0;
		*message = message_in(slot);
		return true;
	}
	return false;
}

unsigned int pv_transport_link_mtu(const struct pv_transport *transport, uint16_t interface)
{
	const struct pv_node_link *link = pv_snapshot_link(&transport->ctx->node->state, interface);

	return link != NULL ? link->mtu - link->shortfall : 0;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Attacks on in-band set-up. The cheating nodes learn from every message that they see, and forge
 * the messages that they send.
 */
#include "cheat/internal.h"
#include "inband/piece.h"

/* One node's entry in a message: two public fields, a sealed one, and the signature. */
struct entry {
	struct pv_span public;
	struct pv_span sealed;
	struct pv_span signature;
};

struct entries {
	unsigned int n;
	struct entry of[PV_MAX_HOPS + 1];
};

/* Reads @count fields, and returns them as one span that includes their lengths. */
static struct pv_span read_fields(struct pv_reader *in, unsigned int count)
{
	struct pv_span fields = in->left;

	while (count-- > 0)
		pv_read_field(in);
	fields.len -= in->left.len;
	return fields;
}

/* Splits the body of @message into its entries. A refusal has none. */
static struct entries split(const struct pv_message *message)
{
	struct pv_reader in = { message->body, message->step == PV_STEP_REFUSAL };
	struct entries entries = { .n = 0 };

	while (entries.n < PV_COUNT(entries.of)) {
		struct entry *entry = &entries.of[entries.n];

		entry->public = read_fields(&in, 2);
		entry->sealed = read_fields(&in, 1);
		entry->signature = pv_read_bytes(&in, crypto_sign_BYTES);
		if (in.failed)
			break;
		entries.n++;
	}
	return entries;
}

/* Returns the hop whose entry belongs at index @place of @message. */
static unsigned int author_of(const struct pv_message *message, unsigned int place)
{
	const struct pv_charter *charter = &message->charter;

	return pv_charter_distance(charter, message->step == PV_STEP_REQUEST
						    ? place
						    : pv_charter_reach(charter) - place);
}

/* Returns the keys of the node at @hop of the charter's path if that node cheats, or else NULL. */
static const struct pv_identity *key_of(const struct pv_cheat *cheat,
					const struct pv_charter *charter, unsigned int hop)
{
	for (unsigned int own = 0; hop <= charter->path.hops && own < cheat->params.hops; own++)
		if (cheat->corrupt[own] != NULL &&
		    cheat->params.hop[own].node == charter->path.node[hop]->id)
			return &cheat->nodes[own]->identity;
	return NULL;
}

/*
 * Learns the public grants in a message of @count entries, and also the grants that are sealed to
 * the source if the source cheats.
 */
static void learn(struct pv_cheat *cheat, const struct pv_message *message, unsigned int count)
{
	const struct pv_charter *charter = &message->charter;
	const bool for_source = message->step == PV_STEP_ANSWER && pv_charter_asker(charter) == 0;

	if (memcmp(&charter->digest, &cheat->digest, sizeof(cheat->digest)) != 0 ||
	    count > pv_charter_reach(charter) ||
	    !pv_message_read_entries(message, author_of(message, count),
				     for_source ? key_of(cheat, charter, 0) : NULL,
				     &cheat->memory->grants))
		return;
	if (charter->epoch != cheat->epoch)
		memset(&cheat->known, 0, sizeof(cheat->known));
	cheat->epoch = charter->epoch;
	for (unsigned int hop = 0; hop <= cheat->params.hops; hop++)
		for (size_t audience = PV_FOR_ALL; audience <= PV_FOR_SENDER; audience++)
			if (cheat->memory->grants.of[0].hop[hop].part[audience].len != 0)
				cheat->known.hop[hop].part[audience] =
					cheat->memory->grants.of[0].hop[hop].part[audience];
}

/*
 * Returns the entries of a random earlier message whose charter or step differs, if there is one.
 */
static struct entries recall(struct pv_cheat *cheat, const struct pv_message *present)
{
	const unsigned int count = PV_MIN(cheat->memory->n_messages, PV_CHEAT_MEMORY);
	const unsigned int start = pv_cheat_draw(cheat, count);

	for (unsigned int i = 0; i < count; i++) {
		const struct pv_cheat_message *old = &cheat->memory->messages[(start + i) % count];
		struct pv_message message;

		if (pv_message_split(&message, (struct pv_span){ old->bytes, old->len }) &&
		    (message.step != present->step ||
		     memcmp(&message.charter.hash, &present->charter.hash,
			    sizeof(struct pv_digest)) != 0))
			return split(&message);
	}
	return (struct entries){ .n = 0 };
}

/* Applies @forgery to @entries, of which the last is the sender's own. @old is from recall(). */
static void rearrange(struct pv_cheat *cheat, enum pv_forgery forgery, struct entries *entries,
		      const struct entries *old)
{
	struct entry *own = &entries->of[entries->n - 1];
	/* The first entry is a gateway's, whose keys are worth the most, so it is preferred. */
	struct entry *other =
		&entries->of[pv_cheat_draw(cheat, 2) ? 0 : pv_cheat_draw(cheat, entries->n - 1)];
	const struct entry *earlier = old->n != 0 ? &old->of[pv_cheat_draw(cheat, old->n)] : other;

	switch (forgery) {
	case PV_FORGE_DROP_ENTRY:
		memmove(other, other + 1, (size_t)(own - other) * sizeof(*other));
		entries->n--;
		break;
	case PV_FORGE_COPY_ENTRY:
		*own = *other;
		break;
	case PV_FORGE_SWAP_ENTRIES:
		PV_SWAP(*own, *other);
		break;
	case PV_FORGE_TAKE_BOX:
		own->sealed = other->sealed;
		break;
	case PV_FORGE_TAKE_OLD_BOX:
		own->sealed = earlier->sealed;
		break;
	case PV_FORGE_TAKE_OLD_ENTRY:
		*other = *earlier;
		break;
	case PV_FORGE_TAKE_OLD_BODY:
		*entries = *old;
		break;
	case PV_FORGE_TAKE_PUBLIC:
		own->public = other->public;
		break;
	default:
		break;
	}
}

/* Writes @message with @entries. An entry in a cheating node's place is signed by that node. */
static void rewrite(const struct pv_cheat *cheat, struct pv_writer *out,
		    const struct pv_message *message, const struct entries *entries)
{
	pv_message_begin(out, message->step, message->charter.bytes);
	for (unsigned int i = 0; i < entries->n; i++) {
		const struct pv_identity *key =
			key_of(cheat, &message->charter, author_of(message, i));
		const struct entry *entry = &entries->of[i];
		const size_t start = out->len;

		pv_write_bytes(out, entry->public.data, entry->public.len);
		pv_write_bytes(out, entry->sealed.data, entry->sealed.len);
		if (key != NULL)
			pv_message_sign_entry(out, &message->charter, message->step, start, key);
		else
			pv_write_bytes(out, entry->signature.data, entry->signature.len);
	}
}

/*
 * Sends @message in pieces under the message number of @like, so that the node whose message it
 * replaces still gets an acknowledgment.
 */
static void send_pieces(const struct pv_cheat *cheat, unsigned int hop, uint16_t interface,
			const struct pv_piece *like, struct pv_span message)
{
	const struct pv_node *node = cheat->nodes[hop];
	const struct pv_node_link *link = pv_snapshot_link(&node->state, interface);
	const size_t count = pv_piece_count(message.len, link);

	for (size_t index = 0; index < count; index++) {
		uint8_t bytes[PV_MAX_CONTROL_LEN];
		struct pv_piece *piece = (struct pv_piece *)bytes;
		const size_t len =
			pv_piece_begin(piece, pv_get64(&like->message), message, index, count);

		pv_piece_finish(piece, len, node, cheat->params.hop[hop].node, link,
				pv_cheat_now(cheat));
		cheat->io.send_control(cheat->io.context, hop, interface,
				       (struct pv_span){ bytes, sizeof(*piece) + len });
	}
}

/* Answers a request backward with the refusal that a node of set-up version 1 would send. */
static void pose_as_old(struct pv_cheat *cheat, unsigned int hop, uint16_t interface,
			const struct pv_piece *piece, struct pv_charter charter)
{
	struct pv_writer out = { cheat->memory->forged.bytes, sizeof(cheat->memory->forged.bytes),
				 0, false };
	const struct pv_hop *own = &cheat->params.hop[hop];

	charter.version = 1;
	pv_message_write_refusal(&out, &charter, own->node, PV_CAUSE_REFUSED, "it is too old",
				 &cheat->nodes[hop]->identity);
	send_pieces(cheat, hop, interface == own->egress ? own->ingress : own->egress, piece,
		    pv_written_since(&out, 0));
}

/* Sends what the plan puts in the place of @message, whose last piece was @piece. */
static void forge(struct pv_cheat *cheat, unsigned int hop, uint16_t interface,
		  const struct pv_piece *piece, const struct pv_message *message,
		  struct entries entries)
{
	const bool request = message->step == PV_STEP_REQUEST;
	const enum pv_forgery forgery = request ? cheat->plan.request : cheat->plan.answer;
	struct pv_writer out = { cheat->memory->forged.bytes, sizeof(cheat->memory->forged.bytes),
				 0, false };
	const struct entries old = recall(cheat, message);

	if (request && hop != 0 && cheat->plan.poses_as_old && message->charter.version > 1) {
		pose_as_old(cheat, hop, interface, piece, message->charter);
	} else if (entries.n == 0) {
		send_pieces(cheat, hop, interface, piece, message->bytes);
	} else if (forgery != PV_FORGE_DROP_MESSAGE) {
		rearrange(cheat, forgery, &entries, &old);
		rewrite(cheat, &out, message, &entries);
		if (!out.failed)
			send_pieces(cheat, hop, interface, piece, pv_written_since(&out, 0));
	}
}

bool pv_cheat_intercept(struct pv_cheat *cheat, unsigned int hop, uint16_t interface,
			struct pv_span packet)
{
	const struct pv_piece *piece = (const struct pv_piece *)packet.data;
	struct pv_cheat_message *whole = &cheat->memory->arriving;
	const bool honest = cheat->corrupt[hop] == NULL;
	const size_t len = packet.len - sizeof(*piece);
	struct pv_message message;
	struct entries entries;
	struct pv_error error;

	if (packet.len < sizeof(*piece) || piece->count == 0)
		return true;
	if (piece->index == 0 || len > sizeof(whole->bytes) - whole->len)
		whole->len = 0;
	memcpy(whole->bytes + whole->len, piece + 1, len);
	whole->len += len;
	if (piece->index + 1 != piece->count ||
	    !pv_message_split(&message, (struct pv_span){ whole->bytes, whole->len }) ||
	    pv_charter_read(&message.charter, cheat->network, &error) < 0)
		return honest;

	entries = split(&message);
	if (!honest)
		forge(cheat, hop, interface, piece, &message, entries);
	if (entries.n != 0) {
		learn(cheat, &message, entries.n);
		memcpy(&cheat->memory->messages[cheat->memory->n_messages++ % PV_CHEAT_MEMORY],
		       whole, offsetof(struct pv_cheat_message, bytes) + whole->len);
	}
	return honest;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes control packets, and checks their tags and the hashes of their payloads. */
#include "inband/piece.h"
#include "core/label.h"

static struct pv_block tag_of(const struct pv_piece *piece, struct pv_aes *aes,
			      const struct pv_node_link *link)
{
	struct pv_block input[sizeof(*piece) / PV_BLOCK_LEN] = { { { PV_LABEL_CONTROL } } };

	memcpy(&input[1], piece, offsetof(struct pv_piece, tag));
	return pv_aes_mac_one(aes, &link->key, input, sizeof(input));
}

static struct pv_digest hash_of(const struct pv_piece *piece)
{
	struct pv_digest digest;

	crypto_hash_sha256(digest.bytes, (const uint8_t *)(piece + 1),
			   pv_get16(&piece->common.payload_len));
	return digest;
}

size_t pv_piece_begin(struct pv_piece *piece, uint64_t id, struct pv_span message, size_t index,
		      size_t count)
{
	const struct pv_span payload = count != 0 ? pv_piece_payload(message, index, count)
						  : (struct pv_span){ message.data, 0 };

	*piece = (struct pv_piece){ .index = (uint8_t)index, .count = (uint8_t)count };
	pv_put64(&piece->message, id);
	pv_put16(&piece->message_len, (uint16_t)message.len);
	memcpy(piece + 1, payload.data, payload.len);
	return payload.len;
}

void pv_piece_finish(struct pv_piece *piece, size_t payload_len, const struct pv_node *node,
		     uint32_t sender, const struct pv_node_link *link, uint64_t now_ns)
{
	struct pv_digest hash;
	struct pv_block tag;

	piece->common = (struct pv_header){ .version = PV_WIRE_VERSION, .kind = PV_KIND_CONTROL };
	pv_put16(&piece->common.payload_len, (uint16_t)payload_len);
	pv_put64(&piece->stamp, pv_stamp_at(now_ns));
	pv_put32(&piece->sender, sender);
	hash = hash_of(piece);
	memcpy(piece->payload_hash, &hash, sizeof(piece->payload_hash));
	tag = tag_of(piece, node->aes, link);
	memcpy(piece->tag, &tag, sizeof(piece->tag));
}

enum pv_verdict pv_piece_check(const struct pv_snapshot *snapshot, struct pv_aes *aes,
			       struct pv_packet *packet, uint64_t now_ns)
{
	const struct pv_node_link *link = pv_snapshot_link(snapshot, packet->interface);
	const struct pv_piece *piece = (const struct pv_piece *)packet->data;
	struct pv_block tag;

	if (link == NULL)
		return PV_DROP_UNKNOWN_LINK;
	if (piece->common.flags != 0)
		return PV_DROP_BAD_FLAGS;
	if (piece->common.hop != 0 || piece->common.hops != 0)
		return PV_DROP_BAD_HOP;
	if (!pv_packet_fit(packet, sizeof(*piece)))
		return PV_DROP_TRUNCATED;
	/*
	 * Both ends have the key, so the sender's id keeps a node's own packets from coming back.
	 */
	tag = tag_of(piece, aes, link);
	if (pv_tags_differ(piece->tag, tag.bytes) || pv_get32(&piece->sender) != link->peer_id)
		return PV_DROP_BAD_PROOF;
	return pv_window_check(pv_window_at(&snapshot->settings.timing, now_ns),
			       pv_get64(&piece->stamp));
}

bool pv_piece_has_its_payload(const struct pv_piece *piece)
{
	const struct pv_digest hash = hash_of(piece);

	return pv_tags_differ(piece->payload_hash, hash.bytes) == 0;
}

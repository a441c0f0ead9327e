/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The format of control packets. Each crosses one link, and carries a piece of a message or the
 * acknowledgment of a whole one, under the key of the link's two ends. docs/reference/set-up.md has
 * the format.
 */
#pragma once

#include "core/node.h"

#define PV_MAX_PIECES 128

/* Longer control packets would only make each loss larger. */
#define PV_MAX_CONTROL_LEN 1452U

/* A control packet of this length crosses any link. The longest message still fits its pieces. */
#define PV_SAFE_CONTROL_LEN 512U

struct pv_piece {
	struct pv_header common; /* protocol, hop and hops are 0 */
	pv_be64 stamp;
	pv_be64 message; /* a random number */
	pv_be32 sender;
	pv_be16 message_len;
	uint8_t index;
	uint8_t count; /* 0 in an acknowledgment */
	uint8_t payload_hash[PV_BLOCK_LEN];
	/* The tag covers only the header, so that a worker pays little to refuse a forgery. */
	uint8_t tag[PV_BLOCK_LEN];
};

_Static_assert(sizeof(struct pv_piece) == 64, "wire size");

/* Returns how many pieces a message of @len bytes takes in packets of up to @packet_len. */
static inline size_t pv_piece_count_within(size_t len, size_t packet_len)
{
	const size_t room = packet_len - sizeof(struct pv_piece);

	return (len + room - 1) / room;
}

/* Returns how many pieces a message of @len bytes takes on @link. */
static inline size_t pv_piece_count(size_t len, const struct pv_node_link *link)
{
	return pv_piece_count_within(len, PV_MIN(link->mtu - link->shortfall, PV_MAX_CONTROL_LEN));
}

/* Returns the part of @message in piece @index of @count. All but the last are equally long. */
static inline struct pv_span pv_piece_payload(struct pv_span message, size_t index, size_t count)
{
	const size_t len = (message.len + count - 1) / count, at = PV_MIN(index * len, message.len);

	return (struct pv_span){ message.data + at, PV_MIN(len, message.len - at) };
}

/*
 * Starts piece @index of the @count that the message with the number @id has, or for a @count of 0
 * its acknowledgment. Copies the payload behind @piece, and returns its length.
 */
size_t pv_piece_begin(struct pv_piece *piece, uint64_t id, struct pv_span message, size_t index,
		      size_t count);

/*
 * Fills in the rest of the header, with the stamp and the tag for @link. @sender is the node's id.
 */
void pv_piece_finish(struct pv_piece *piece, size_t payload_len, const struct pv_node *node,
		     uint32_t sender, const struct pv_node_link *link, uint64_t now_ns);

/*
 * Checks on a worker that a control packet is current and from the link's neighbor, and cuts off
 * any padding. Returns PV_FORWARD or the reason for a drop.
 */
PV_MUST_CHECK enum pv_verdict pv_piece_check(const struct pv_snapshot *snapshot, struct pv_aes *aes,
					     struct pv_packet *packet, uint64_t now_ns);

/* Returns whether the payload of a checked piece matches the hash in its header. */
PV_MUST_CHECK bool pv_piece_has_its_payload(const struct pv_piece *piece);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Recognizes an IP packet's bytes in what an appliance gives back.
 *
 * An appliance that routes lowers the TTL. It may also join fragments and cut them up anew, and
 * coalesce TCP segments. So a packet is described as a byte range: a run of bytes at a known
 * position of a datagram or of a TCP stream. Any other packet is whole, and must come back as it
 * is.
 */
#pragma once

#include "dataplane/net/inet.h"

enum pv_byte_range_kind {
	PV_RANGE_WHOLE,
	PV_RANGE_SEGMENT,
	PV_RANGE_FRAGMENT,
};

struct pv_byte_range {
	const uint8_t *ip;
	uint32_t start;	     /* a segment's sequence number, or a fragment's offset */
	uint32_t id;	     /* of a fragment's datagram; otherwise 0 */
	uint16_t header_len; /* of the IP header, without IPv6's extension headers */
	uint16_t data_at;
	uint16_t data_len;
	uint8_t kind;
	uint8_t protocol;
	uint8_t ttl;
	bool ipv6;
	bool last; /* the datagram or the stream ends with these bytes */
};

/* Describes an IP @packet whose header is valid, and states exactly the packet's length. */
struct pv_byte_range pv_byte_range_of(struct pv_span packet);

/*
 * Describes an unfragmented packet as the only fragment of its datagram, which is how joined
 * fragments come back. Returns false if the packet cannot have been joined.
 */
PV_MUST_CHECK bool pv_byte_range_as_datagram(struct pv_byte_range *range);

/*
 * Returns the key of the bytes at @position of the range's stream, or of its datagram if that had
 * the @id. Bytes that pv_byte_range_agrees() would accept for each other have the same key. The
 * secret @seed keeps senders from choosing keys.
 */
uint64_t pv_byte_range_key(const struct pv_byte_range *range, uint32_t position, uint32_t id,
			   const uint64_t seed[2]);

/* Returns whether @back is the packet @sent, with nothing changed but a lower TTL. */
bool pv_byte_range_is_same(const struct pv_byte_range *sent, const struct pv_byte_range *back);

/*
 * Returns whether the data of @back from @back_at on is that of @sent from @sent_at on, as far as
 * both go. Their headers may differ only as joining and cutting make them.
 */
bool pv_byte_range_agrees(const struct pv_byte_range *sent, size_t sent_at,
			  const struct pv_byte_range *back, size_t back_at);

/* Hashes the two addresses of a valid IP packet, which joining and cutting leave alone. */
uint64_t pv_addresses_hash(const uint8_t *ip, const uint64_t seed[2]);

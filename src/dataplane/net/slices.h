/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Carries IPv6 packets of up to 1280 bytes over a path that takes less, as RFC 8200, §5 asks of any
 * link. One gateway cuts such a packet into slices, and the other joins them to the same packet.
 *
 * A slice has the form of an IPv6 fragment, with a mark in the fragment header's reserved byte. A
 * gateway that knows no slices therefore delivers them, and the host reassembles the packet.
 */
#pragma once

#include "dataplane/net/inet.h"
#include "util/clock.h"

#define PV_SLICE_MARK 0x70
#define PV_SLICE_UNIT 8U

/* How many packets a worker can be joining at once, and how long each waits for its slices. */
#define PV_JOINER_SLOTS 64
#define PV_JOINER_WAIT_NS (2 * PV_NS_PER_S)

/* The headers of a slice. All that follows the packet's fixed header is spread over the slices. */
struct pv_slice {
	struct pv_ipv6 ip;
	uint8_t protocol; /* from the packet's fixed header */
	uint8_t mark;
	pv_be16 offset; /* in bytes; the lowest bit says that more slices follow */
	pv_be32 id;
};

/* What is known of a packet whose slices are arriving. */
struct pv_joiner_slot {
	uint64_t since_ns;
	uint64_t units[3]; /* a bit for each PV_SLICE_UNIT of payload that has come */
	uint32_t peer;
	uint32_t id;
	uint16_t got;	/* bytes of payload; 0 in a free slot */
	uint16_t end;	/* of the payload that has come */
	bool has_last;	/* so @end is the payload's length */
	bool congested; /* a slice had ECN's mark */
};

/* One worker's packets that are being joined. All zeros is an empty joiner. */
struct pv_joiner {
	struct pv_joiner_slot slots[PV_JOINER_SLOTS];
	uint8_t packets[PV_JOINER_SLOTS][PV_IPV6_MIN_MTU];
	unsigned int given_up; /* counts incomplete packets, until the caller resets it */
};

/* Returns whether the complete packet at @bytes is a slice. */
PV_INLINE bool pv_is_slice(const uint8_t *bytes, const struct pv_ip *ip)
{
	return ip->protocol == IPPROTO_FRAGMENT && ip->address_len == PV_IPV6_LEN &&
	       ip->len >= sizeof(struct pv_slice) &&
	       ((const struct pv_slice *)bytes)->mark == PV_SLICE_MARK;
}

/* Returns how many slices of at most @mtu bytes an IPv6 packet of @len bytes makes. */
unsigned int pv_slice_count(size_t len, size_t mtu);

/*
 * Writes slice @index of the IPv6 @packet, of at most @mtu bytes, and returns its length. The
 * slices of one packet share an @id, which should be random.
 */
size_t pv_slice_write(uint8_t *out, struct pv_span packet, size_t mtu, uint32_t id,
		      unsigned int index);

/*
 * Returns whether the IPv6 @packet, which is longer than a slice's headers, is a fragment that can
 * be cut into shorter fragments of the same datagram. Slices of it would be fragments of a
 * fragment, which a firewall that tracks connections does not reassemble.
 */
bool pv_can_split(struct pv_span packet);

/* Returns how many fragments of at most @mtu bytes such a fragment of @len bytes makes. */
unsigned int pv_split_count(size_t len, size_t mtu);

/* Writes part @index of the @fragment, of at most @mtu bytes, and returns its length. */
size_t pv_split_write(uint8_t *out, struct pv_span fragment, size_t mtu, unsigned int index);

/*
 * Copies a @slice from the gateway @peer into the joiner. Returns PV_HELD if more are needed, a
 * drop for a slice that contradicts itself or the others, or PV_DELIVER. Then @whole is the joined
 * packet, which stays valid until the next call. Packets that have waited too long are given up,
 * and so is the oldest if a new one finds no slot.
 */
PV_MUST_CHECK enum pv_verdict pv_joiner_add(struct pv_joiner *joiner, struct pv_span slice,
					    uint32_t peer, uint64_t now_ns, struct pv_span *whole);

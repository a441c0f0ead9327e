/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Cuts IPv6 packets into slices, and joins them in fixed memory. DPDK's reassembly does not serve,
 * since it keeps the frames, and so lets a peer drain the pool.
 */
#include "dataplane/net/slices.h"

#define MORE 1U
#define MAX_PAYLOAD_LEN (PV_IPV6_MIN_MTU - sizeof(struct pv_ipv6))
#define ECN_CE 0x30 /* in the second byte of an IPv6 header */

_Static_assert(MAX_PAYLOAD_LEN / PV_SLICE_UNIT <= 8 * sizeof((struct pv_joiner_slot){ 0 }.units),
	       "each unit has a bit");

/* Returns how much of a packet's payload each slice but the last takes. */
static size_t share_of(size_t mtu)
{
	return (mtu - sizeof(struct pv_slice)) / PV_SLICE_UNIT * PV_SLICE_UNIT;
}

unsigned int pv_slice_count(size_t len, size_t mtu)
{
	return (unsigned int)((len - sizeof(struct pv_ipv6) + share_of(mtu) - 1) / share_of(mtu));
}

size_t pv_slice_write(uint8_t *out, struct pv_span packet, size_t mtu, uint32_t id,
		      unsigned int index)
{
	const struct pv_ipv6 *ip = (const struct pv_ipv6 *)packet.data;
	const size_t offset = index * share_of(mtu), left = packet.len - sizeof(*ip) - offset;
	const size_t len = PV_MIN(left, share_of(mtu));
	struct pv_slice *slice = (struct pv_slice *)out;

	*slice = (struct pv_slice){ .ip = *ip, .protocol = ip->protocol, .mark = PV_SLICE_MARK };
	slice->ip.protocol = IPPROTO_FRAGMENT;
	pv_put16(&slice->ip.payload_len, (uint16_t)(sizeof(*slice) - sizeof(*ip) + len));
	pv_put16(&slice->offset, (uint16_t)(offset | (len < left ? MORE : 0)));
	pv_put32(&slice->id, id);
	memcpy(slice + 1, packet.data + sizeof(*ip) + offset, len);
	return sizeof(*slice) + len;
}

bool pv_can_split(struct pv_span packet)
{
	const struct pv_slice *headers = (const struct pv_slice *)packet.data;

	return headers->ip.protocol == IPPROTO_FRAGMENT &&
	       pv_get16(&headers->offset) + packet.len - sizeof(*headers) <= UINT16_MAX + MORE;
}

unsigned int pv_split_count(size_t len, size_t mtu)
{
	return (unsigned int)((len - sizeof(struct pv_slice) + share_of(mtu) - 1) / share_of(mtu));
}

size_t pv_split_write(uint8_t *out, struct pv_span fragment, size_t mtu, unsigned int index)
{
	const struct pv_slice *whole = (const struct pv_slice *)fragment.data;
	const size_t offset = index * share_of(mtu), left = fragment.len - sizeof(*whole) - offset;
	const size_t len = PV_MIN(left, share_of(mtu));
	struct pv_slice *part = (struct pv_slice *)out;

	*part = *whole;
	pv_put16(&part->ip.payload_len, (uint16_t)(sizeof(*part) - sizeof(part->ip) + len));
	pv_put16(&part->offset,
		 (uint16_t)((pv_get16(&whole->offset) + offset) | (len < left ? MORE : 0)));
	memcpy(part + 1, fragment.data + sizeof(*whole) + offset, len);
	return sizeof(*part) + len;
}

/* Frees @slot, and counts its packet as given up if it has one. */
static void give_up(struct pv_joiner *joiner, struct pv_joiner_slot *slot)
{
	joiner->given_up += slot->got != 0;
	slot->got = 0;
}

/*
 * Gives up the packets that have waited too long, and returns the index of the slot for @slice. For
 * a new packet it starts a free slot, or else that of the oldest packet.
 */
static size_t find_slot(struct pv_joiner *joiner, const struct pv_slice *slice, uint32_t peer,
			uint64_t now_ns)
{
	const uint32_t id = pv_get32(&slice->id);
	uint64_t greatest_age_ns = 0;
	size_t spare = 0;

	for (size_t i = 0; i < PV_JOINER_SLOTS; i++) {
		struct pv_joiner_slot *slot = &joiner->slots[i];
		uint64_t age_ns = now_ns - slot->since_ns; /* huge if the clock has stepped back */

		if (age_ns > PV_JOINER_WAIT_NS)
			give_up(joiner, slot);
		if (slot->got == 0)
			age_ns = UINT64_MAX;
		else if (slot->id == id && slot->peer == peer &&
			 memcmp(joiner->packets[i] + offsetof(struct pv_ipv6, source),
				(const uint8_t *)slice + offsetof(struct pv_ipv6, source),
				(size_t)2 * PV_IPV6_LEN) == 0)
			return i;
		if (age_ns > greatest_age_ns) {
			greatest_age_ns = age_ns;
			spare = i;
		}
	}
	give_up(joiner, &joiner->slots[spare]);
	joiner->slots[spare] =
		(struct pv_joiner_slot){ .since_ns = now_ns, .peer = peer, .id = id };
	memcpy(joiner->packets[spare], &slice->ip, sizeof(slice->ip));
	return spare;
}

/*
 * Records that the payload from @offset up to @end has come. Returns false, and changes nothing, if
 * it overlaps what has come before or disagrees on where the packet ends.
 */
static bool claim(struct pv_joiner_slot *slot, size_t offset, size_t end, bool last)
{
	struct pv_joiner_slot next = *slot;

	if ((slot->has_last && end > slot->end) || (last && end < slot->end))
		return false;
	for (size_t unit = offset / PV_SLICE_UNIT; unit * PV_SLICE_UNIT < end; unit++) {
		const uint64_t bit = UINT64_C(1) << unit % 64;

		if (next.units[unit / 64] & bit)
			return false;
		next.units[unit / 64] |= bit;
	}
	next.got += (uint16_t)(end - offset);
	next.end = (uint16_t)PV_MAX(end, slot->end);
	next.has_last |= last;
	*slot = next;
	return true;
}

enum pv_verdict pv_joiner_add(struct pv_joiner *joiner, struct pv_span slice, uint32_t peer,
			      uint64_t now_ns, struct pv_span *whole)
{
	const struct pv_slice *header = (const struct pv_slice *)slice.data;
	const size_t offset = pv_get16(&header->offset) & ~(PV_SLICE_UNIT - 1);
	const size_t len = slice.len - sizeof(*header);
	const bool last = !(pv_get16(&header->offset) & MORE);
	struct pv_joiner_slot *slot;
	struct pv_ipv6 *ip;
	uint8_t *packet;
	size_t index;

	if (len == 0 || offset + len > MAX_PAYLOAD_LEN || (!last && len % PV_SLICE_UNIT != 0))
		return PV_DROP_BAD_IP;
	index = find_slot(joiner, header, peer, now_ns);
	slot = &joiner->slots[index];
	packet = joiner->packets[index];
	ip = (struct pv_ipv6 *)packet;
	if (!claim(slot, offset, offset + len, last))
		return PV_DROP_BAD_IP;
	memcpy(packet + sizeof(*ip) + offset, header + 1, len);
	if (offset == 0) {
		*ip = header->ip;
		ip->protocol = header->protocol;
	}
	slot->congested |= (slice.data[1] & ECN_CE) == ECN_CE;
	if (!slot->has_last || slot->got != slot->end)
		return PV_HELD;
	/* Reassembly must not lose a mark of congestion (RFC 3168, §5.3). */
	if (slot->congested && (packet[1] & ECN_CE) != 0)
		packet[1] |= ECN_CE;
	pv_put16(&ip->payload_len, slot->end);
	slot->got = 0;
	*whole = (struct pv_span){ packet, sizeof(*ip) + slot->end };
	return PV_DELIVER;
}

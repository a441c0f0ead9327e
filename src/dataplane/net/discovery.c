/* SPDX-License-Identifier: BSD-3-Clause */
/* Validates and builds the messages of ARP and neighbor discovery. */
#include <net/if_arp.h>
#include <netinet/icmp6.h>

#include "dataplane/net/discovery.h"
#include "dataplane/net/icmp.h"

/* This hop limit proves that no router has forwarded the message. */
#define ND_TTL 255
#define ND_OPTION_UNIT 8
#define ND_ROUTER 0x80000000U
#define ND_SOLICITED 0x40000000U
#define ND_OVERRIDE 0x20000000U

struct arp {
	uint8_t kinds[6];
	pv_be16 operation;
	struct pv_mac sender_mac;
	uint8_t sender[PV_IPV4_LEN];
	struct pv_mac target_mac;
	uint8_t target[PV_IPV4_LEN];
};

/* The fixed start of an ARP message: Ethernet and IPv4, and the lengths of their addresses. */
static const uint8_t arp_kinds[] = { 0, ARPHRD_ETHER, 0x08, 0x00, PV_MAC_LEN, PV_IPV4_LEN };

struct nd {
	struct pv_icmp icmp;
	uint8_t target[PV_IPV6_LEN];
};

struct nd_option {
	uint8_t type;
	uint8_t units;
	struct pv_mac mac;
};

_Static_assert(PV_MAX_ETHER_LEN + sizeof(struct pv_ipv6) + sizeof(struct nd) +
			       sizeof(struct nd_option) <=
		       PV_DISCOVERY_MAX_LEN,
	       "every message fits");

static const struct pv_mac broadcast = { { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff } };
static const struct pv_address all_nodes = { { 0xff, 0x02, [15] = 1 }, PV_IPV6_LEN };

static bool read_arp(const struct arp *arp, size_t len, struct pv_discovery *message)
{
	uint16_t operation;

	if (len < sizeof(*arp) || memcmp(arp->kinds, arp_kinds, sizeof(arp_kinds)) != 0)
		return false;
	operation = pv_get16(&arp->operation);
	message->mac = arp->sender_mac;
	message->sender = message->speaker = pv_address_of(arp->sender, PV_IPV4_LEN);
	if (operation == ARPOP_REQUEST)
		message->wanted = pv_address_of(arp->target, PV_IPV4_LEN);
	return operation == ARPOP_REQUEST || operation == ARPOP_REPLY;
}

/* Points @mac at the address in an option of @type, if any. Returns false if an option is bad. */
static bool read_nd_options(const uint8_t *at, const uint8_t *end, uint8_t type,
			    const struct pv_mac **mac)
{
	while (at < end) {
		const struct nd_option *option = (const struct nd_option *)at;

		if (end - at < ND_OPTION_UNIT || option->units == 0 ||
		    option->units > (end - at) / ND_OPTION_UNIT)
			return false;
		if (option->type == type)
			*mac = &option->mac;
		at += (size_t)option->units * ND_OPTION_UNIT;
	}
	return true;
}

/* Applies the rules for a message's addresses from RFC 4861, §7.1.1 and §7.1.2. */
static bool nd_addresses_are_valid(const struct nd *nd, const struct pv_ip *ip, bool has_mac)
{
	const struct pv_address from = pv_ip_source(ip), to = pv_ip_destination(ip);
	const struct pv_address target = pv_address_of(nd->target, PV_IPV6_LEN);
	const struct pv_address group = pv_solicited_group(&target);

	if (!pv_address_is_unicast(&target))
		return false;
	if (nd->icmp.type == ND_NEIGHBOR_ADVERT)
		return pv_address_is_unicast(&to) || !(pv_get32(&nd->icmp.value) & ND_SOLICITED);
	return pv_address_is_unicast(&from) || (pv_address_equal(&from, &pv_ipv6_unspecified) &&
						pv_address_equal(&to, &group) && !has_mac);
}

/* Parses a solicitation or an advertisement, if it is valid by RFC 4861, §7.1. */
static bool read_nd(uint8_t *bytes, size_t len, struct pv_discovery *message)
{
	const struct pv_mac *mac = NULL;
	const struct nd *nd;
	struct pv_ip ip;
	bool request;

	if (pv_ip_read(bytes, len, RTE_ETHER_TYPE_IPV6, &ip) != PV_FORWARD || ip.len > len ||
	    ip.len < ip.header_len + sizeof(*nd) || ((const struct pv_ipv6 *)bytes)->ttl != ND_TTL)
		return false;
	nd = (const struct nd *)(bytes + ip.header_len);
	request = nd->icmp.type == ND_NEIGHBOR_SOLICIT;
	if ((!request && nd->icmp.type != ND_NEIGHBOR_ADVERT) || nd->icmp.code != 0 ||
	    pv_icmp_find(bytes, &ip) == NULL ||
	    !read_nd_options((const uint8_t *)(nd + 1), bytes + ip.len,
			     request ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR, &mac) ||
	    !nd_addresses_are_valid(nd, &ip, mac != NULL))
		return false;
	message->sender = message->speaker = pv_ip_source(&ip);
	*(request ? &message->wanted : &message->speaker) = pv_address_of(nd->target, PV_IPV6_LEN);
	if (mac != NULL)
		message->mac = *mac;
	else if (request)
		message->speaker = (struct pv_address){ .len = 0 }; /* §7.2: nothing to cache */
	/* §7.2.3 and §7.2.5. Proxies and the holders of an anycast address do not override. */
	message->no_override =
		mac == NULL || (!request && !(pv_get32(&nd->icmp.value) & ND_OVERRIDE));
	return true;
}

bool pv_discovery_read(const struct pv_packet *frame, const struct pv_framing *framing,
		       struct pv_discovery *message)
{
	uint8_t *bytes = frame->data + framing->len;
	const size_t len = frame->len - framing->len;
	bool good = false;

	*message = (struct pv_discovery){ .mac = ((const struct pv_ether *)frame->data)->from };
	if (framing->type == RTE_ETHER_TYPE_ARP)
		good = read_arp((const struct arp *)bytes, len, message);
	if (framing->type == RTE_ETHER_TYPE_IPV6)
		good = read_nd(bytes, len, message);
	if (!pv_address_is_unicast(&message->speaker))
		message->speaker = (struct pv_address){ .len = 0 };
	return good && !pv_mac_is_group(&message->mac);
}

/* Writes an ARP reply to @to, or a broadcast request if @to is NULL. Returns the frame's length. */
static size_t write_arp(uint8_t *out, const struct pv_own_address *own, const struct pv_mac *to,
			const struct pv_address *target)
{
	const size_t at = pv_framing_write(out, to != NULL ? to : &broadcast, &own->mac, own->vlan,
					   RTE_ETHER_TYPE_ARP);
	struct arp arp = { .sender_mac = own->mac };

	memcpy(arp.kinds, arp_kinds, sizeof(arp_kinds));
	pv_put16(&arp.operation, to != NULL ? ARPOP_REPLY : ARPOP_REQUEST);
	memcpy(arp.sender, own->subnet.address.bytes, PV_IPV4_LEN);
	memcpy(arp.target, target->bytes, PV_IPV4_LEN);
	if (to != NULL)
		arp.target_mac = *to;
	memcpy(out + at, &arp, sizeof(arp));
	return at + sizeof(arp);
}

/*
 * Writes an advertisement with @flags, or a solicitation if they are 0, and returns the frame's
 * length. The frame goes to @mac, or to the multicast group @to if @mac is NULL.
 */
static size_t write_nd(uint8_t *out, const struct pv_own_address *own, const struct pv_mac *mac,
		       const struct pv_address *to, const struct pv_address *target, uint32_t flags)
{
	const struct pv_mac group = pv_group_mac(to);
	const size_t at = pv_framing_write(out, mac != NULL ? mac : &group, &own->mac, own->vlan,
					   RTE_ETHER_TYPE_IPV6);
	struct nd *nd = (struct nd *)(out + at + sizeof(struct pv_ipv6));

	nd->icmp =
		(struct pv_icmp){ .type = flags != 0 ? ND_NEIGHBOR_ADVERT : ND_NEIGHBOR_SOLICIT };
	pv_put32(&nd->icmp.value, flags);
	memcpy(nd->target, target->bytes, PV_IPV6_LEN);
	*(struct nd_option *)(nd + 1) =
		(struct nd_option){ flags != 0 ? ND_OPT_TARGET_LINKADDR : ND_OPT_SOURCE_LINKADDR, 1,
				    own->mac };
	return at + pv_icmp_finish(out + at, &own->subnet.address, to, ND_TTL,
				   sizeof(*nd) + sizeof(struct nd_option));
}

size_t pv_discovery_ask(uint8_t *out, const struct pv_own_address *own,
			const struct pv_address *wanted)
{
	const struct pv_address group = pv_solicited_group(wanted);

	if (wanted->len == PV_IPV4_LEN)
		return write_arp(out, own, NULL, wanted);
	return write_nd(out, own, NULL, &group, wanted, 0);
}

size_t pv_discovery_answer(uint8_t *out, const struct pv_own_address *own,
			   const struct pv_discovery *request)
{
	if (request->wanted.len == PV_IPV4_LEN)
		return write_arp(out, own, &request->mac, &request->sender);
	if (!pv_address_is_unicast(&request->sender))
		return pv_discovery_announce(out, own);
	return write_nd(out, own, &request->mac, &request->sender, &own->subnet.address,
			ND_ROUTER | ND_SOLICITED | ND_OVERRIDE);
}

/* The formats are those of RFC 5227, §2.3, and RFC 4861, §7.2.6. */
size_t pv_discovery_announce(uint8_t *out, const struct pv_own_address *own)
{
	if (own->subnet.address.len == PV_IPV4_LEN)
		return write_arp(out, own, NULL, &own->subnet.address);
	return write_nd(out, own, NULL, &all_nodes, &own->subnet.address, ND_ROUTER | ND_OVERRIDE);
}

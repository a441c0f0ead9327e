/* SPDX-License-Identifier: BSD-3-Clause */
/* Strips from a captured frame the link layer, and any VLAN tags, SNAP, PPPoE and MPLS. */
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <string.h>

#include "capture/link_type.h"

#define BY_VERSION SIZE_MAX
#define TAG_LEN 4
#define LABEL_LEN 4
#define PPPOE_LEN 6
#define SNAP_LEN 8

#define TYPE_PPPOE_SESSION 0x8864
#define TYPE_MPLS 0x8847
#define TYPE_MPLS_MULTICAST 0x8848

/* The known link types, and where each has its EtherType. BY_VERSION: the IP version tells. */
static const struct link_layer {
	uint16_t type;
	size_t header_len;
	size_t type_offset;
} link_layers[] = {
	{ PV_LINK_TYPE_ETHERNET, 14, 12 },
	{ 113, 16, 14 },	/* Linux cooked */
	{ 276, 20, 0 },		/* Linux cooked, version 2 */
	{ 101, 0, BY_VERSION }, /* raw IP */
	{ 12, 0, BY_VERSION },	/* raw IP, as most systems numbered it at first */
	{ 14, 0, BY_VERSION },	/* raw IP, as OpenBSD numbered it */
	{ 228, 0, BY_VERSION }, /* IPv4 */
	{ 229, 0, BY_VERSION }, /* IPv6 */
	{ 0, 4, BY_VERSION },	/* BSD loopback, whose numbers for IPv6 differ by system */
	{ 108, 4, BY_VERSION }, /* OpenBSD loopback */
};

static const struct link_layer *find_link_layer(uint16_t type)
{
	for (size_t i = 0; i < PV_COUNT(link_layers); i++)
		if (link_layers[i].type == type)
			return &link_layers[i];
	return NULL;
}

bool pv_link_type_is_known(uint16_t link_type)
{
	return find_link_layer(link_type) != NULL;
}

/* Returns true for a VLAN tag: IEEE 802.1Q, 802.1ad, or what vendors used before 802.1ad. */
static bool is_tag(uint16_t type)
{
	return type == ETHERTYPE_VLAN || type == 0x88a8 || type == 0x9100;
}

/* Returns the EtherType of the IP packet that starts with the byte @first, or @otherwise. */
static uint16_t type_by_version(uint8_t first, uint16_t otherwise)
{
	if (first >> 4 == 4)
		return ETHERTYPE_IP;
	return first >> 4 == 6 ? ETHERTYPE_IPV6 : otherwise;
}

/*
 * Moves @at past the LLC and SNAP headers of an IEEE 802.3 frame (RFC 1042), whose @type is a
 * length, and sets @type to the EtherType in them. It leaves other frames alone.
 */
static void skip_snap(struct pv_span frame, size_t *at, uint16_t *type)
{
	static const uint8_t start[] = { 0xaa, 0xaa, 3, 0, 0, 0 };

	if (*type > ETHERMTU || frame.len < *at + SNAP_LEN ||
	    memcmp(frame.data + *at, start, sizeof(start)) != 0)
		return;
	*type = pv_get16((const pv_be16 *)(frame.data + *at + sizeof(start)));
	*at += SNAP_LEN;
}

/*
 * Moves @at past a PPPoE session's header (RFC 2516) and PPP's protocol field, and sets @type if
 * that is IP or MPLS. Returns false if @frame ends first.
 */
static bool skip_pppoe(struct pv_span frame, size_t *at, uint16_t *type)
{
	unsigned int protocol;

	if (frame.len < *at + PPPOE_LEN + 2)
		return false;
	*at += PPPOE_LEN;
	protocol = frame.data[(*at)++];
	/* A field that starts with an odd byte is compressed to that byte (RFC 1661, 6.5). */
	if (protocol % 2 == 0)
		protocol = protocol << 8 | frame.data[(*at)++];
	if (protocol == 0x21 || protocol == 0x57)
		*type = protocol == 0x21 ? ETHERTYPE_IP : ETHERTYPE_IPV6;
	else if (protocol == 0x281 || protocol == 0x283)
		*type = TYPE_MPLS;
	return true;
}

/*
 * Moves @at past a stack of MPLS labels (RFC 3032), and sets @type if IP follows. Labels do not say
 * what follows, so the IP version tells (RFC 4928). Returns false if @frame ends first.
 */
static bool skip_labels(struct pv_span frame, size_t *at, uint16_t *type)
{
	for (bool bottom = false; !bottom; *at += LABEL_LEN) {
		if (frame.len <= *at + LABEL_LEN)
			return false;
		bottom = frame.data[*at + 2] & 1;
	}
	*type = type_by_version(frame.data[*at], *type);
	return true;
}

bool pv_capture_contents(const struct pv_capture_record *record, struct pv_span *contents,
			 uint16_t *type)
{
	const struct link_layer *layer = find_link_layer(record->link_type);
	const struct pv_span frame = record->bytes;
	size_t at = layer != NULL ? layer->header_len : 0;

	*contents = frame;
	*type = 0;
	if (layer == NULL)
		return true;
	if (frame.len <= at)
		return false;
	if (layer->type_offset != BY_VERSION)
		*type = pv_get16((const pv_be16 *)(frame.data + layer->type_offset));
	else
		*type = type_by_version(frame.data[at], 0);
	for (; is_tag(*type); at += TAG_LEN) {
		if (frame.len < at + TAG_LEN)
			return false;
		*type = pv_get16((const pv_be16 *)(frame.data + at + 2));
	}
	if (layer->type_offset != BY_VERSION)
		skip_snap(frame, &at, type);
	if (*type == TYPE_PPPOE_SESSION && !skip_pppoe(frame, &at, type))
		return false;
	if ((*type == TYPE_MPLS || *type == TYPE_MPLS_MULTICAST) && !skip_labels(frame, &at, type))
		return false;
	*contents = (struct pv_span){ frame.data + at, frame.len - at };
	return true;
}

size_t pv_capture_ip(const struct pv_capture_record *record, struct pv_span *ip)
{
	size_t header_len, len;
	uint16_t type;

	if (!pv_capture_contents(record, ip, &type) || ip->len < sizeof(struct iphdr))
		return 0;
	if (type == ETHERTYPE_IP && ip->data[0] >> 4 == 4) {
		header_len = (size_t)(ip->data[0] & 0x0f) * 4;
		len = pv_get16((const pv_be16 *)(ip->data + 2));
		return header_len >= sizeof(struct iphdr) && len >= header_len ? len : 0;
	}
	if (type != ETHERTYPE_IPV6 || ip->data[0] >> 4 != 6 || ip->len < sizeof(struct ip6_hdr))
		return 0;
	len = pv_get16((const pv_be16 *)(ip->data + 4));
	/* A jumbogram has a payload length of 0, and more than Ethernet's padding follows. */
	return len == 0 && ip->len > ETH_ZLEN - ETH_HLEN ? 0 : sizeof(struct ip6_hdr) + len;
}

const char *pv_unread_framing(uint16_t type)
{
	switch (type) {
	case TYPE_MPLS:
	case TYPE_MPLS_MULTICAST:
		return "an MPLS pseudowire";
	case 0x22f3:
		return "TRILL";
	case 0x88e5:
		return "MACsec";
	case 0x88e7:
		return "a provider backbone bridge's header";
	case 0x893f:
		return "an E-tag";
	case 0x8926:
		return "a VN-tag";
	case 0x894f:
		return "a network service header";
	default:
		return NULL;
	}
}

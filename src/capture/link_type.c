/* SPDX-License-Identifier: BSD-3-Clause */
/* Strips the link-layer header and the VLAN tags from a captured frame. */
#include <net/ethernet.h>

#include "capture/link_type.h"

#define BY_VERSION SIZE_MAX
#define TAG_LEN 4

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
	else if (frame.data[at] >> 4 == 4 || frame.data[at] >> 4 == 6)
		*type = frame.data[at] >> 4 == 4 ? ETHERTYPE_IP : ETHERTYPE_IPV6;
	for (; is_tag(*type); at += TAG_LEN) {
		if (frame.len < at + TAG_LEN)
			return false;
		*type = pv_get16((const pv_be16 *)(frame.data + at + 2));
	}
	*contents = (struct pv_span){ frame.data + at, frame.len - at };
	return true;
}

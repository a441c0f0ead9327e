/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements the listener's side of MLD for a node's solicited-node groups. */
#include <netinet/icmp6.h>
#include <netinet/ip6.h>

#include "dataplane/net/icmp.h"
#include "dataplane/net/mld.h"

#define MLD_TTL 1

struct mld {
	struct pv_icmp icmp; /* the high half of its value is a query's longest delay */
	uint8_t group[PV_IPV6_LEN];
};

/* The hop-by-hop header before every message. */
static const uint8_t router_alert[] = { IPPROTO_ICMPV6, 0, IP6OPT_ROUTER_ALERT, 2, 0, 0,
					IP6OPT_PADN,	0 };

_Static_assert(PV_MAX_ETHER_LEN + sizeof(struct pv_ipv6) + sizeof(router_alert) +
			       sizeof(struct mld) <=
		       PV_DISCOVERY_MAX_LEN,
	       "a report fits");

static bool is_link_local(const uint8_t *address)
{
	return address[0] == 0xfe && (address[1] & 0xc0) == 0x80;
}

bool pv_mld_read(const struct pv_packet *frame, const struct pv_headers *headers,
		 struct pv_mld_query *query)
{
	uint8_t *bytes = frame->data + headers->framing.len;
	const struct mld *mld;
	struct pv_ip ip;

	if (headers->ip_verdict != PV_FORWARD)
		return false;
	ip = headers->ip;
	if (ip.address_len != PV_IPV6_LEN || ip.protocol != IPPROTO_HOPOPTS ||
	    headers->framing.len + ip.len > frame->len ||
	    ip.len < ip.header_len + PV_EXTENSION_UNIT ||
	    ((const struct pv_ipv6 *)bytes)->ttl != MLD_TTL || !is_link_local(ip.source))
		return false;
	ip.protocol = bytes[ip.header_len];
	ip.header_len += pv_extension_len(IPPROTO_HOPOPTS, bytes + ip.header_len);
	if (ip.len < ip.header_len + sizeof(*mld))
		return false;
	mld = (const struct mld *)pv_icmp_find(bytes, &ip);
	if (mld == NULL || mld->icmp.type != MLD_LISTENER_QUERY)
		return false;
	/* Version 2 encodes long delays differently. Read as version 1 they are only shorter. */
	*query = (struct pv_mld_query){ pv_address_of(mld->group, PV_IPV6_LEN),
					pv_get32(&mld->icmp.value) >> 16 };
	return true;
}

bool pv_mld_concerns(const struct pv_mld_query *query, const struct pv_own_address *own)
{
	const struct pv_address group = pv_solicited_group(&own->subnet.address);

	return own->subnet.address.len == PV_IPV6_LEN &&
	       (pv_address_equal(&query->group, &pv_ipv6_unspecified) ||
		pv_address_equal(&query->group, &group));
}

/* A node has no link-local address, so the source is unspecified. Only switches need the report. */
size_t pv_mld_report(uint8_t out[PV_DISCOVERY_MAX_LEN], const struct pv_own_address *own)
{
	const struct pv_address group = pv_solicited_group(&own->subnet.address);
	const struct pv_mac to = pv_group_mac(&group);
	struct mld report = { .icmp.type = MLD_LISTENER_REPORT };
	uint8_t *at = out + pv_framing_write(out, &to, &own->mac, own->vlan, RTE_ETHER_TYPE_IPV6);
	const uint8_t *addresses = at + offsetof(struct pv_ipv6, source);

	at += pv_ip_write(at, &pv_ipv6_unspecified, &group, IPPROTO_HOPOPTS, MLD_TTL,
			  sizeof(router_alert) + sizeof(report));
	memcpy(report.group, group.bytes, PV_IPV6_LEN);
	pv_checksum_set(report.icmp.checksum, &report, sizeof(report),
			pv_checksum_pseudo(addresses, PV_IPV6_LEN, IPPROTO_ICMPV6, sizeof(report)));
	at = mempcpy(at, router_alert, sizeof(router_alert));
	at = mempcpy(at, &report, sizeof(report));
	return (size_t)(at - out);
}

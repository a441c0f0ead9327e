/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks "fragmentation needed" and "packet too big" against the links (RFC 8899, §4.6.1). */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "dataplane/net/icmp.h"
#include "dataplane/net/link_icmp.h"

/* Returns the MTU that @icmp claims, or 0 if it is another message or the MTU is impossible. */
static uint32_t claim_of(const struct pv_icmp *icmp, bool ipv6)
{
	const uint32_t value = pv_get32(&icmp->value);

	if (ipv6)
		return icmp->type == ICMP6_PACKET_TOO_BIG && value >= PV_IPV6_MIN_MTU ? value : 0;
	return icmp->type == ICMP_DEST_UNREACH && icmp->code == ICMP_FRAG_NEEDED &&
			       (value & UINT16_MAX) >= PV_MIN_LINK_MTU
		       ? value & UINT16_MAX
		       : 0;
}

struct pv_link *pv_link_icmp_read(struct pv_underlay *underlay, int port,
				  const struct pv_packet *frame, uint16_t *mtu)
{
	const struct pv_icmp *icmp;
	struct pv_headers headers;
	const struct pv_ip *ip = &headers.ip;
	struct pv_link *link;
	struct pv_span quote;
	struct pv_ip sent;
	uint32_t claim;

	if (!pv_headers_read(frame, &headers) || headers.ip_verdict != PV_FORWARD ||
	    headers.framing.len + ip->len > frame->len)
		return NULL;
	icmp = pv_icmp_find(frame->data + headers.framing.len, ip);
	claim = icmp != NULL ? claim_of(icmp, ip->address_len == PV_IPV6_LEN) : 0;
	if (claim == 0)
		return NULL;
	quote = (struct pv_span){ (const uint8_t *)(icmp + 1),
				  ip->len - ip->header_len - sizeof(*icmp) };
	/* The error must quote eight bytes of payload, and go to the quoted packet's source. */
	if (pv_ip_read(quote.data, quote.len, headers.framing.type, &sent) != PV_FORWARD ||
	    quote.len < sent.header_len + sizeof(struct pv_udp) || sent.len <= claim ||
	    memcmp(sent.source, ip->source + ip->address_len, ip->address_len) != 0)
		return NULL;
	link = pv_underlay_sender(underlay, port, headers.framing.vlan, &sent,
				  (const struct pv_udp *)(quote.data + sent.header_len));
	*mtu = (uint16_t)claim;
	return link != NULL && sent.len <= link->form.mtu ? link : NULL;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds echo replies and ICMP errors, and decides which packets may cause an error. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "dataplane/net/forwarding.h"
#include "dataplane/net/icmp.h"
#include "dataplane/net/traffic_class.h"

#define MAX_IPV4_ERROR_LEN 576 /* RFC 1812, §4.3.2.3 */
#define TOS_BITS 0x1c /* the type of service of RFC 1812, without the bit that ECN has taken */

static bool is_ipv6(const struct pv_ip *ip)
{
	return ip->address_len == PV_IPV6_LEN;
}

/* Returns whether ICMP of the packet's own IP version directly follows the IP header. */
static bool is_icmp(const struct pv_ip *ip)
{
	return ip->protocol == (is_ipv6(ip) ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
}

struct pv_icmp *pv_icmp_find(uint8_t *bytes, const struct pv_ip *ip)
{
	const size_t len = ip->len - ip->header_len;
	uint8_t *message = bytes + ip->header_len;
	uint64_t sum;

	if (!is_icmp(ip) || (ip->fragment & PV_IPV4_FRAGMENT) != 0 ||
	    len < sizeof(struct pv_icmp) || !pv_ip_header_is_intact(bytes, ip))
		return NULL;
	sum = is_ipv6(ip) ? pv_checksum_pseudo(ip->source, PV_IPV6_LEN, IPPROTO_ICMPV6, len) : 0;
	return pv_checksum_is_right(sum + pv_checksum_sum(message, len)) ? (struct pv_icmp *)message
									 : NULL;
}

size_t pv_icmp_finish(uint8_t *out, const struct pv_address *from, const struct pv_address *to,
		      uint8_t ttl, size_t len)
{
	const bool ipv6 = from->len == PV_IPV6_LEN;
	const size_t header_len =
		pv_ip_write(out, from, to, ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP, ttl, len);
	const uint8_t *addresses = out + offsetof(struct pv_ipv6, source);

	pv_checksum_set(((struct pv_icmp *)(out + header_len))->checksum, out + header_len, len,
			ipv6 ? pv_checksum_pseudo(addresses, PV_IPV6_LEN, IPPROTO_ICMPV6, len) : 0);
	return header_len + len;
}

/* Sets the traffic class of a packet that pv_icmp_finish() has made. */
static void set_class(uint8_t *bytes, uint8_t class)
{
	pv_class_write(bytes, class);
	if (bytes[0] >> 4 == 4)
		pv_ipv4_set_checksum((struct pv_ipv4 *)bytes);
}

static bool is_error(const struct pv_ip *ip, uint8_t type)
{
	if (is_ipv6(ip))
		return !(type & ICMP6_INFOMSG_MASK);
	return type == ICMP_DEST_UNREACH || type == ICMP_SOURCE_QUENCH || type == ICMP_REDIRECT ||
	       type == ICMP_TIME_EXCEEDED || type == ICMP_PARAMETERPROB;
}

static size_t fixed_header_len(const struct pv_ip *ip)
{
	return is_ipv6(ip) ? sizeof(struct pv_ipv6) : sizeof(struct pv_ipv4);
}

struct pv_quote pv_icmp_quote(struct pv_span packet)
{
	struct pv_upper upper;
	struct pv_ip ip;
	size_t end, at;

	if (pv_ip_read(packet.data, packet.len, pv_ether_type_of(packet.data), &ip) != PV_FORWARD ||
	    (!is_ipv6(&ip) && !is_icmp(&ip)))
		return (struct pv_quote){ NULL, false };
	upper = pv_ip_upper(packet, &ip);
	end = PV_MIN(packet.len, ip.len);
	at = upper.at + sizeof(struct pv_icmp);
	if (at > end) /* which the last fragment of IPv4 may well be */
		return (struct pv_quote){ NULL, upper.fragment &&
							!(ip.fragment & RTE_IPV4_HDR_OFFSET_MASK) };
	if (upper.protocol != (is_ipv6(&ip) ? IPPROTO_ICMPV6 : IPPROTO_ICMP) ||
	    !is_error(&ip, packet.data[upper.at]))
		return (struct pv_quote){ NULL, false };
	if (at + fixed_header_len(&ip) > end)
		return (struct pv_quote){ NULL, upper.fragment };
	return (struct pv_quote){ packet.data + at, false };
}

bool pv_icmp_shorten(uint8_t *bytes, const struct pv_ip *ip, size_t len)
{
	const struct pv_address from = pv_ip_source(ip), to = pv_ip_destination(ip);
	const struct pv_icmp *message = pv_icmp_find(bytes, ip);
	const uint8_t class = pv_class_of(bytes);
	const uint8_t ttl =
		bytes[is_ipv6(ip) ? offsetof(struct pv_ipv6, ttl) : offsetof(struct pv_ipv4, ttl)];

	if (message == NULL || !is_error(ip, message->type) ||
	    ip->header_len != fixed_header_len(ip))
		return false;
	pv_icmp_finish(bytes, &from, &to, ttl, len - ip->header_len);
	set_class(bytes, class);
	return true;
}

bool pv_icmp_echo(uint8_t *bytes, const struct pv_ip *ip)
{
	const struct pv_address from = pv_ip_source(ip), to = pv_ip_destination(ip);
	struct pv_icmp *message = pv_icmp_find(bytes, ip);
	const uint8_t class = pv_class_of(bytes);

	/* A request with IPv4 options is ignored, since the reply would have to process them. */
	if (message == NULL || message->type != (is_ipv6(ip) ? ICMP6_ECHO_REQUEST : ICMP_ECHO) ||
	    !pv_address_is_unicast(&from) ||
	    (!is_ipv6(ip) && ip->header_len != sizeof(struct pv_ipv4)))
		return false;
	message->type = is_ipv6(ip) ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY;
	message->code = 0;
	pv_icmp_finish(bytes, &to, &from, PV_TTL, ip->len - ip->header_len);
	set_class(bytes, class & PV_DSCP_MASK); /* RFC 1812, §4.3.2.5 */
	return true;
}

/* These are the rules of RFC 1812, §4.3.2.7 and RFC 4443, §2.4, which prevent storms of errors. */
bool pv_icmp_may_report(struct pv_span packet, const struct pv_ip *ip)
{
	const struct pv_address source = pv_ip_source(ip), destination = pv_ip_destination(ip);
	const size_t end = PV_MIN(packet.len, ip->len);
	struct pv_upper upper;

	if (packet.len < ip->header_len || !pv_address_is_unicast(&source) ||
	    !pv_address_is_unicast(&destination) ||
	    (ip->fragment & RTE_IPV4_HDR_OFFSET_MASK) != 0 ||
	    !pv_ip_header_is_intact(packet.data, ip))
		return false;
	if (!is_ipv6(ip))
		return !is_icmp(ip) ||
		       (ip->header_len < end && ICMP_INFOTYPE(packet.data[ip->header_len]));
	upper = pv_ip_upper(packet, ip);
	return upper.protocol != IPPROTO_ICMPV6 || upper.at >= end ||
	       ((packet.data[upper.at] & ICMP6_INFOMSG_MASK) &&
		packet.data[upper.at] != ND_REDIRECT);
}

struct pv_icmp pv_icmp_kind(const struct pv_ip *ip, enum pv_icmp_reason reason)
{
	/* The type and the code, for IPv4 and then for IPv6. */
	static const uint8_t kinds[][2][2] = {
		[PV_ICMP_NO_ROUTE] = { { ICMP_DEST_UNREACH, ICMP_NET_UNREACH },
				       { ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOROUTE } },
		[PV_ICMP_NO_HOST] = { { ICMP_DEST_UNREACH, ICMP_HOST_UNREACH },
				      { ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADDR } },
		[PV_ICMP_NO_PORT] = { { ICMP_DEST_UNREACH, ICMP_PORT_UNREACH },
				      { ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT } },
		[PV_ICMP_TTL_EXPIRED] = { { ICMP_TIME_EXCEEDED, ICMP_EXC_TTL },
					  { ICMP6_TIME_EXCEEDED, ICMP6_TIME_EXCEED_TRANSIT } },
		[PV_ICMP_BEYOND_SCOPE][1] = { ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_BEYONDSCOPE },
	};
	const uint8_t *kind = kinds[reason][is_ipv6(ip)];

	return (struct pv_icmp){ .type = kind[0], .code = kind[1] };
}

struct pv_icmp pv_icmp_too_big(const struct pv_ip *ip, unsigned int mtu)
{
	struct pv_icmp kind = is_ipv6(ip) ? (struct pv_icmp){ .type = ICMP6_PACKET_TOO_BIG }
					  : (struct pv_icmp){ .type = ICMP_DEST_UNREACH,
							      .code = ICMP_FRAG_NEEDED };

	pv_put32(&kind.value, is_ipv6(ip) ? PV_MAX(mtu, PV_IPV6_MIN_MTU) : mtu);
	return kind;
}

bool pv_icmp_is_too_big(const struct pv_ip *ip, struct pv_icmp kind)
{
	return is_ipv6(ip) ? kind.type == ICMP6_PACKET_TOO_BIG
			   : kind.type == ICMP_DEST_UNREACH && kind.code == ICMP_FRAG_NEEDED;
}

bool pv_icmp_is_beyond_scope(struct pv_span packet, const struct pv_ip *ip)
{
	return is_ipv6(ip) && pv_is_link_local(ip->source, PV_IPV6_LEN) &&
	       pv_is_routable(ip->source + PV_IPV6_LEN, PV_IPV6_LEN) &&
	       !pv_is_link_message(packet, ip);
}

/* Returns whether the UDP at offset @at of a complete packet has a right length and checksum. */
static bool udp_is_intact(const uint8_t *bytes, const struct pv_ip *ip, size_t at)
{
	const struct pv_udp *udp = (const struct pv_udp *)(bytes + at);
	size_t len;

	if (at + sizeof(*udp) > ip->len)
		return false;
	len = pv_get16(&udp->len);
	if (len < sizeof(*udp) || at + len > ip->len)
		return false;
	if (pv_load(udp->checksum, 2) == 0)
		return !is_ipv6(ip);
	return pv_checksum_is_right(
		pv_checksum_pseudo(ip->source, ip->address_len, IPPROTO_UDP, len) +
		pv_checksum_sum(udp, len));
}

bool pv_icmp_closed(const uint8_t *bytes, const struct pv_ip *ip, struct pv_icmp *kind)
{
	const struct pv_upper upper = pv_ip_upper((struct pv_span){ bytes, ip->len }, ip);

	if (upper.fragment || upper.at > ip->len)
		return false;
	if (upper.protocol == IPPROTO_UDP) {
		*kind = pv_icmp_kind(ip, PV_ICMP_NO_PORT);
		return udp_is_intact(bytes, ip, upper.at);
	}
	if (!is_ipv6(ip)) {
		*kind = (struct pv_icmp){ .type = ICMP_DEST_UNREACH, .code = ICMP_PROT_UNREACH };
		return !is_icmp(ip);
	}
	*kind = (struct pv_icmp){ .type = ICMP6_PARAM_PROB, .code = ICMP6_PARAMPROB_NEXTHEADER };
	pv_put32(&kind->value, (uint32_t)upper.protocol_at);
	return upper.protocol != IPPROTO_ICMPV6 && upper.protocol != IPPROTO_NONE;
}

size_t pv_icmp_error(uint8_t out[PV_ICMP_MAX_ERROR_LEN], size_t max_len,
		     const struct pv_address *from, struct pv_span packet, const struct pv_ip *ip,
		     struct pv_icmp kind)
{
	const size_t header_len = fixed_header_len(ip);
	const struct pv_address to = pv_ip_source(ip);
	struct pv_icmp *message = (struct pv_icmp *)(out + header_len);
	size_t len = PV_MIN(packet.len, ip->len); /* a frame's padding is not quoted */

	max_len = PV_MIN(max_len, is_ipv6(ip) ? PV_ICMP_MAX_ERROR_LEN : MAX_IPV4_ERROR_LEN);
	len = PV_MIN(len, max_len - header_len - sizeof(*message));
	*message = kind;
	memcpy(message + 1, packet.data, len);
	len = pv_icmp_finish(out, from, &to, PV_TTL, sizeof(*message) + len);
	if (!is_ipv6(ip)) /* RFC 1812, §4.3.2.5 */
		set_class(out, IPTOS_PREC_INTERNETCONTROL | (pv_class_of(packet.data) & TOS_BITS));
	return len;
}
